package progress

import (
	"fmt"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Grouped spells a number with commas between its thousands.
func Grouped[N int | int64](n N) string { return message.NewPrinter(language.English).Sprint(n) }

// ByteSize counts in powers of two, as status does.
func ByteSize[N int | int64 | uint64](bytes N) string {
	size, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for ; size >= 1000 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	if size < 10 && units[0] != "B" {
		return fmt.Sprintf("%.1f %s", size, units[0])
	}
	return fmt.Sprintf("%.0f %s", size, units[0])
}
