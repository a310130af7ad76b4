package sqldump

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// values offers each value of an INSERT's rows, which begin at a place, to Options.Edit.
func (r *Reader) values(statement []byte, from int) (edits []edit) {
	if r.options.Edit == nil {
		return nil
	}
	for t := range r.tokens(statement[from:]) {
		var value []byte
		write := r.quote
		if digits, isHex := bytes.CutPrefix(t.text, []byte("0x")); isHex {
			// A BLOB may hold text. In anything else, a change of length would do harm.
			if value, _ = hex.AppendDecode(nil, digits); !utf8.Valid(value) || 2*len(value) != len(digits) {
				continue
			}
			write = func(value []byte) string { return "0x" + hex.EncodeToString(value) }
		} else if t.kind == literal {
			value = r.unquote(t.text)
		} else {
			continue
		}
		if edited := r.options.Edit(value); !bytes.Equal(edited, value) {
			edits = append(edits, edit{from + t.at, from + t.end(), write(edited)})
		}
	}
	return edits
}

func (s syntax) unquote(quoted []byte) []byte {
	const escapes, meanings = "0bnrtZ", "\x00\b\n\r\t\x1a"
	value := make([]byte, 0, len(quoted))
	for i := 1; i < len(quoted)-1; i++ {
		b := quoted[i]
		if b == quoted[0] {
			i++
		} else if b == '\\' && !s.noEscapes {
			i++
			if b = quoted[i]; b == '%' || b == '_' { // these keep their backslash, for LIKE
				value = append(value, '\\')
			} else if n := strings.IndexByte(escapes, b); n >= 0 {
				b = meanings[n]
			}
		}
		value = append(value, b)
	}
	return value
}

func (s syntax) quote(value []byte) string {
	text := strings.ReplaceAll(string(value), "'", "''")
	if !s.noEscapes {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + text + "'"
}
