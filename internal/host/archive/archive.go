// Package archive reads the files of a folder, a tar archive or a zip archive alike.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Entry is one file, folder or link.
type Entry struct {
	// Name is clean and relative, and does not climb.
	Name string
	Mode fs.FileMode
	Size int64
	// Content is a regular file's, until the visit returns.
	Content io.Reader
}

// Visit is called for each entry.
type Visit func(Entry) error

// ErrFormat is the failure for a file that is no archive.
var ErrFormat = errors.New("it is not a whole tar, tar.gz or zip archive")

// Walk visits all that an open folder or archive holds. It can be called again.
func Walk(source *os.File, visit Visit) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return walkFolder(source.Name(), "", visit, 0)
	}
	content := io.NewSectionReader(source, 0, info.Size())
	buffered := bufio.NewReader(content)
	switch magic, _ := buffered.Peek(2); {
	case bytes.Equal(magic, []byte("PK")):
		return walkZip(content, visit)
	case bytes.Equal(magic, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrFormat, err)
		}
		return walkTar(unzipped, visit)
	}
	return walkTar(buffered, visit)
}

func (visit Visit) named(name string, entry Entry) error {
	if entry.Name = path.Clean(name); !filepath.IsLocal(entry.Name) {
		return fmt.Errorf("its entry %q leads out of it", name)
	}
	if entry.Name == "." {
		return nil
	}
	return visit(entry)
}

func walkTar(stream io.Reader, visit Visit) error {
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// gzip checks its sum at the very end.
			if _, err = io.Copy(io.Discard, stream); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrFormat, err)
		}
		entry := Entry{Mode: header.FileInfo().Mode(), Size: header.Size, Content: entries}
		if header.Typeflag == tar.TypeLink {
			entry.Mode |= fs.ModeIrregular
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := visit.named(header.Name, entry); err != nil {
			return err
		}
	}
}

func walkZip(content *io.SectionReader, visit Visit) error {
	entries, err := zip.NewReader(content, content.Size())
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	for _, file := range entries.File {
		reader, err := file.Open()
		if err != nil {
			return fmt.Errorf("%w: %w", ErrFormat, err)
		}
		// Some of Windows's tools write its own separator.
		name := strings.ReplaceAll(file.Name, `\`, "/")
		entry := Entry{Mode: file.Mode(), Size: int64(file.UncompressedSize64), Content: reader}
		if strings.HasSuffix(name, "/") {
			entry.Mode |= fs.ModeDir
		}
		if err := errors.Join(visit.named(name, entry), reader.Close()); err != nil {
			return err
		}
	}
	return nil
}
