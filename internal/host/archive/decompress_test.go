package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"lempctl/internal/fault"
)

func TestUnpack(t *testing.T) {
	const text = "SELECT 1;\n"
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, text)
	_ = packer.Close()
	zipOf := func(names ...string) string {
		var archive bytes.Buffer
		entries := zip.NewWriter(&archive)
		for _, name := range names {
			entry, _ := entries.Create(name)
			_, _ = io.WriteString(entry, text)
		}
		_ = entries.Close()
		return archive.String()
	}
	for file, complaint := range map[string]string{
		text: "", packed.String(): "", zipOf("d/", "d/a.sql", "__MACOSX/d/._a.sql"): "",
		packed.String()[:packed.Len()-1]: "not a whole gzip", zipOf("a.sql")[:40]: "not a whole zip", zipOf("a.sql", "b.sql"): "has 2 files",
	} {
		var out strings.Builder
		stream := bufio.NewReader(strings.NewReader(file))
		err := Sniff(stream).Unpack(t.Context(), &out, stream, io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))))
		if complaint == "" && (err != nil || out.String() != text) || complaint != "" && (!fault.IsInput(err) || !strings.Contains(err.Error(), complaint)) {
			t.Errorf("%q: got %q, %v", file, out.String(), err)
		}
	}
}
