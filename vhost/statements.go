package vhost

import (
	"regexp"
	"strings"
)

// statement is the outline of one directive of an nginx file or a Caddyfile.
type statement struct {
	name string
	args []string
	line int
	end  byte // '{', '}', or ';' for a directive with no block
}

const quotedToken = `"(?:\\.|[^"\\])*"`

// Both syntaxes have comments, quotes and braces. They differ in that Caddy
// ends a directive with the line and wants spaces around a block's braces.
var (
	nginxToken = regexp.MustCompile(`(?s)#[^\n]*|` + quotedToken + `|'(?:\\.|[^'\\])*'|[{};]|(?:\$\{\w+\}|\\.|[^\s{};])+`)
	caddyToken = regexp.MustCompile("(?s)#[^\n]*|" + quotedToken + "|`[^`]*`|\n|\\S+")
)

// statements outlines a file. Judging it is left to the server.
func statements(text string, nginx bool) []statement {
	token, terminator := caddyToken, "\n"
	if nginx {
		token, terminator = nginxToken, ";"
	}
	text += "\n"
	var all []statement
	var next statement
	line, counted := 1, 0
	for _, span := range token.FindAllStringIndex(text, -1) {
		line += strings.Count(text[counted:span[0]], "\n")
		counted, next.line = span[0], line
		switch word := text[span[0]:span[1]]; {
		case word == "{" || word == "}":
			next.end = word[0]
			all, next = append(all, next), statement{}
		case word == terminator:
			if next.end = ';'; next.name != "" {
				all, next = append(all, next), statement{}
			}
		case word[0] == '#':
		case next.name == "":
			next.name = word
		default:
			next.args = append(next.args, word)
		}
	}
	return all
}
