package cmd

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"lempctl/internal/fault"
	"lempctl/internal/host/textfile"
)

const maxInputBytes = 1 << 20

// readInput reads a small file that the user names, or standard input for "-".
func readInput(path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, fault.Input("%w", err).Hint("check the path")
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, maxInputBytes+1))
	if err != nil {
		return nil, fault.Input("%w", err).Hint("give a file that can be read")
	}
	if len(content) > maxInputBytes {
		return nil, fault.Input("%s is larger than the limit of 1 MB", path).Hint("check the path")
	}
	return content, nil
}

// withFile hands use the file that a flag names, if the flag is given.
func (c *call) withFile(flag string, use func(content []byte) error) error {
	if !c.IsSet(flag) {
		return nil
	}
	content, err := readInput(c.String(flag))
	if err == nil {
		err = use(content)
	}
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

// withText is withFile for text, however it was saved.
func (c *call) withText(flag string, use func(text string) error) error {
	return c.withFile(flag, func(content []byte) error {
		text, err := textfile.Decode(bytes.NewReader(content))
		if err != nil {
			return fault.Input("%w", err).Hint("save it as plain text")
		}
		return use(text)
	})
}
