-- phpMyAdmin SQL Dump
-- version 5.2.2deb1+deb13u1
-- https://www.phpmyadmin.net/
--
-- Host: localhost
-- Generation Time: Dec 25, 2026 at 06:37 PM
-- Server version: 11.8.9-MariaDB-0+deb13u1 from Debian
-- PHP Version: 8.4.29

SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;
SET time_zone = "+00:00";


/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!40101 SET NAMES utf8mb4 */;

--
-- Database: `shop`
--
CREATE DATABASE IF NOT EXISTS `shop` DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_uca1400_ai_ci;
USE `shop`;

DELIMITER $$
--
-- Procedures
--
CREATE DEFINER=`root`@`localhost` PROCEDURE `note` (IN `text` VARCHAR(100))   BEGIN
  
  INSERT INTO shop.journal (entry) VALUES (CONCAT(text, '; é'));
END$$

--
-- Functions
--
CREATE DEFINER=`root`@`localhost` FUNCTION `doubled` (`n` INT) RETURNS INT(11) DETERMINISTIC RETURN 2 * n$$

DELIMITER ;

-- --------------------------------------------------------

--
-- Stand-in structure for view `best`
-- (See below for the actual view)
--
CREATE TABLE `best` (
`name` varchar(100)
,`mark` varchar(1)
);

-- --------------------------------------------------------

--
-- Table structure for table `customers`
--

CREATE TABLE `customers` (
  `id` int(11) NOT NULL,
  `name` varchar(100) NOT NULL,
  `photo` blob DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_uca1400_ai_ci;

--
-- Dumping data for table `customers`
--

INSERT INTO `customers` (`id`, `name`, `photo`) VALUES
(1, 'Zoë 😀', 0x00ff5c270d0a1a3b),
(2, 'O\'Neil \\', NULL);

-- --------------------------------------------------------

--
-- Table structure for table `journal`
--

CREATE TABLE `journal` (
  `id` int(11) NOT NULL,
  `entry` varchar(100) DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_uca1400_ai_ci;

-- --------------------------------------------------------

--
-- Table structure for table `odd ``name`` ü`
--

CREATE TABLE `odd ``name`` ü` (
  `id` int(11) NOT NULL,
  `note` text DEFAULT NULL
) ENGINE=MyISAM DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_uca1400_ai_ci;

--
-- Dumping data for table `odd ``name`` ü`
--

INSERT INTO `odd ``name`` ü` (`id`, `note`) VALUES
(1, 'a;\nUSE `mysql`;\nCREATE DATABASE other;\r\nDELIMITER $$\n\\! touch /tmp/reached\n-- Dump completed'),
(2, '/*!50017 DEFINER=`root`@`localhost`*/ COLLATE utf8mb4_0900_ai_ci FROM `shop`.`orders`');

-- --------------------------------------------------------

--
-- Table structure for table `orders`
--

CREATE TABLE `orders` (
  `id` int(11) NOT NULL,
  `customer` int(11) NOT NULL,
  `total` int(11) NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_uca1400_ai_ci;

--
-- Dumping data for table `orders`
--

INSERT INTO `orders` (`id`, `customer`, `total`) VALUES
(1, 1, 30),
(2, 1, 12),
(3, 2, 5);

--
-- Triggers `orders`
--
DELIMITER $$
CREATE TRIGGER `second` AFTER INSERT ON `orders` FOR EACH ROW CALL note('second')
$$
DELIMITER ;
DELIMITER $$
CREATE TRIGGER `then_this` AFTER INSERT ON `orders` FOR EACH ROW CALL note('third')
$$
DELIMITER ;
DELIMITER $$
CREATE TRIGGER `z_first` AFTER INSERT ON `orders` FOR EACH ROW CALL note('first')
$$
DELIMITER ;

-- --------------------------------------------------------

--
-- Stand-in structure for view `totals`
-- (See below for the actual view)
--
CREATE TABLE `totals` (
`name` varchar(100)
,`twice` int(11)
);

--
-- Indexes for dumped tables
--

--
-- Indexes for table `customers`
--
ALTER TABLE `customers`
  ADD PRIMARY KEY (`id`),
  ADD UNIQUE KEY `name` (`name`);

--
-- Indexes for table `journal`
--
ALTER TABLE `journal`
  ADD PRIMARY KEY (`id`);

--
-- Indexes for table `odd ``name`` ü`
--
ALTER TABLE `odd ``name`` ü`
  ADD PRIMARY KEY (`id`);

--
-- Indexes for table `orders`
--
ALTER TABLE `orders`
  ADD PRIMARY KEY (`id`),
  ADD KEY `placed_by` (`customer`);

--
-- AUTO_INCREMENT for dumped tables
--

--
-- AUTO_INCREMENT for table `journal`
--
ALTER TABLE `journal`
  MODIFY `id` int(11) NOT NULL AUTO_INCREMENT;

--
-- AUTO_INCREMENT for table `orders`
--
ALTER TABLE `orders`
  MODIFY `id` int(11) NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=4;

-- --------------------------------------------------------

--
-- Structure for view `best`
--
DROP TABLE IF EXISTS `best`;

CREATE ALGORITHM=UNDEFINED DEFINER=`root`@`localhost` SQL SECURITY DEFINER VIEW `best`  AS SELECT `totals`.`name` AS `name`, 'é' AS `mark` FROM `totals` ORDER BY `totals`.`twice` DESC LIMIT 0, 1 ;

-- --------------------------------------------------------

--
-- Structure for view `totals`
--
DROP TABLE IF EXISTS `totals`;

CREATE ALGORITHM=UNDEFINED DEFINER=`root`@`localhost` SQL SECURITY DEFINER VIEW `totals`  AS SELECT `customers`.`name` AS `name`, `doubled`(sum(`orders`.`total`)) AS `twice` FROM (`customers` join `orders` on(`orders`.`customer` = `customers`.`id`)) GROUP BY `customers`.`name` ;

--
-- Constraints for dumped tables
--

--
-- Constraints for table `orders`
--
ALTER TABLE `orders`
  ADD CONSTRAINT `placed_by` FOREIGN KEY (`customer`) REFERENCES `customers` (`id`) ON DELETE CASCADE;

DELIMITER $$
--
-- Events
--
CREATE DEFINER=`root`@`localhost` EVENT `nightly` ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 03:00:00' ON COMPLETION NOT PRESERVE ENABLE DO DELETE FROM journal$$

DELIMITER ;
COMMIT;

/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
