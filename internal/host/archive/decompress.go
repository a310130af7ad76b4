package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"syscall"

	"lempctl/internal/fault"
	"lempctl/internal/host/command"
)

// Compression is how one file is packed. Its first bytes say so, whatever its name.
type Compression string

const (
	plain    Compression = ""
	gzipped  Compression = "gzip"
	bzipped  Compression = "bzip2"
	zipped   Compression = "zip"
	xzPacked Compression = "xz"
	zstd     Compression = "zstd"
)

// Sniff takes nothing from the stream.
func Sniff(stream *bufio.Reader) Compression {
	head, _ := stream.Peek(6) // the next read meets the same error
	for magic, compression := range map[string]Compression{
		"\x1f\x8b": gzipped, "BZh": bzipped, "PK\x03\x04": zipped, "\xfd7zXZ\x00": xzPacked,
		"\x28\xb5\x2f\xfd": zstd, "\x50\x2a\x4d\x18": zstd, // pzstd begins with a frame that is skipped
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return compression
		}
	}
	return plain
}

// Packages returns those of Debian's that Unpack needs.
func (c Compression) Packages() []string {
	return map[Compression][]string{xzPacked: {"xz-utils"}, zstd: {"zstd"}}[c]
}

// Unpack writes what is packed in the stream. A zip archive has its index at its end, and so needs whole too, which is nil for a pipe.
func (c Compression) Unpack(ctx context.Context, to io.Writer, stream io.Reader, whole *io.SectionReader) (err error) {
	switch c {
	case plain:
		_, err = io.Copy(to, stream)
		return err
	case gzipped:
		stream, err = gzip.NewReader(stream)
	case bzipped:
		stream = bzip2.NewReader(stream)
	case zipped:
		stream, err = onlyFile(whole)
	default:
		return c.damaged(unpackWith(ctx, string(c), to, stream))
	}
	if err == nil {
		_, err = io.Copy(to, stream)
	}
	return c.damaged(err)
}

func (c Compression) damaged(err error) error {
	if err == nil || fault.IsInput(err) {
		return err
	}
	return fault.Input("it is not a whole %s file: %w", c, err).Hint("make or copy it again")
}

func unpackWith(ctx context.Context, program string, to io.Writer, stream io.Reader) error {
	const nobody = 65534
	var complaints strings.Builder
	code, err := command.Cmd{Name: program, Args: []string{"--decompress", "--stdout"}, As: &syscall.Credential{Uid: nobody, Gid: nobody}}.
		Attach(ctx, command.Streams{In: stream, Out: to, Err: &complaints})
	if err != nil || code == 0 {
		return err
	}
	return errors.New(cmp.Or(strings.TrimSpace(complaints.String()), program+" was stopped"))
}

func onlyFile(whole *io.SectionReader) (io.Reader, error) {
	if whole == nil {
		return nil, fault.Input("a zip archive cannot be read from a pipe").Hint("give its path")
	}
	entries, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return nil, err
	}
	// macOS adds a hidden twin of each file.
	files := slices.DeleteFunc(entries.File, func(file *zip.File) bool {
		return file.Mode().IsDir() || strings.HasPrefix(path.Base(file.Name), ".")
	})
	if len(files) != 1 {
		return nil, fault.Input("the zip archive has %d files, and should have one", len(files)).Hint("unpack it, and give the one that you mean")
	}
	return files[0].Open()
}
