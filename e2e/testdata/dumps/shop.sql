-- The database that the other files here are dumps of. It runs on MariaDB and on MySQL 8.
SET NAMES utf8mb4;
CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(100) NOT NULL UNIQUE, photo BLOB);
CREATE TABLE orders (id INT PRIMARY KEY AUTO_INCREMENT, customer INT NOT NULL, total INT NOT NULL,
  CONSTRAINT placed_by FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
CREATE TABLE `odd ``name`` ü` (id INT PRIMARY KEY, note TEXT) ENGINE = MyISAM;
CREATE TABLE journal (id INT PRIMARY KEY AUTO_INCREMENT, entry VARCHAR(100));
INSERT INTO customers VALUES (1, 'Zoë 😀', 0x00FF5C270D0A1A3B), (2, 'O''Neil \\', NULL);
INSERT INTO orders VALUES (1, 1, 30), (2, 1, 12), (3, 2, 5);
INSERT INTO `odd ``name`` ü` VALUES
  (1, 'a;\nUSE `mysql`;\nCREATE DATABASE other;\r\nDELIMITER $$\n\\! touch /tmp/reached\n-- Dump completed'),
  (2, '/*!50017 DEFINER=`root`@`localhost`*/ COLLATE utf8mb4_0900_ai_ci FROM `shop`.`orders`');
DELIMITER //
CREATE FUNCTION doubled(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n//
CREATE PROCEDURE note(IN text VARCHAR(100))
BEGIN
  -- It's named with its database; a dump keeps that.
  INSERT INTO shop.journal (entry) VALUES (CONCAT(text, '; é'));
END//
CREATE TRIGGER second AFTER INSERT ON orders FOR EACH ROW CALL note('second')//
CREATE TRIGGER then_this AFTER INSERT ON orders FOR EACH ROW FOLLOWS second CALL note('third')//
CREATE TRIGGER z_first AFTER INSERT ON orders FOR EACH ROW PRECEDES second CALL note('first')//
DELIMITER ;
CREATE VIEW totals AS SELECT name, doubled(SUM(total)) AS twice FROM customers JOIN orders ON customer = customers.id GROUP BY name;
CREATE VIEW best AS SELECT name, 'é' AS mark FROM totals ORDER BY twice DESC LIMIT 1;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 03:00:00' DO DELETE FROM journal;
