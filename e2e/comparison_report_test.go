//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"os"
	"slices"
	"strings"
)

// resultTable has a column for each work, and a row for each contestant.
type resultTable struct {
	contestants []contestant
	works       []work
	scores      []map[string]score
}

// newResultTable takes scores by work and contestant. With a file, they replace those that it holds, and the table has both.
func newResultTable(contestants []contestant, scores map[string]map[string]score, file string) (resultTable, error) {
	t, kept := resultTable{contestants: contestants}, map[string]map[string]score{}
	if text, err := os.ReadFile(file); err == nil {
		if err := json.Unmarshal(text, &kept); err != nil {
			return t, err
		}
	}
	for _, w := range works {
		if kept[w.id] == nil {
			kept[w.id] = map[string]score{}
		}
		if maps.Copy(kept[w.id], scores[w.id]); len(kept[w.id]) > 0 {
			t.works, t.scores = append(t.works, w), append(t.scores, kept[w.id])
		}
	}
	text, err := json.Marshal(kept)
	if err != nil || file == "" {
		return t, err
	}
	return t, os.WriteFile(file, text, 0o644)
}

// markdown gives the median rate, with the lowest and highest, the bytes of a compressed body, and failures.
func (t *resultTable) markdown() string {
	head := "| |"
	for _, w := range t.works {
		head += " " + w.name + " |"
	}
	lines := []string{"", head, strings.Repeat("|---", len(t.works)+1) + "|"}
	for _, c := range t.contestants {
		line := "| " + c.Name + " |"
		for i, w := range t.works {
			if s, ran := t.scores[i][c.Name]; ran {
				line += fmt.Sprintf(" %.2f (%.1f–%.1f)", median(s.PerSecond)/1000, slices.Min(s.PerSecond)/1000, slices.Max(s.PerSecond)/1000)
				if w.gzip {
					line += fmt.Sprintf(", %d B", s.BodyBytes)
				}
				if s.Failed > 0 {
					line += fmt.Sprintf(", %d failed", s.Failed)
				}
			}
			line += " |"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n") + "\n\n"
}

// drawChart draws a panel of bars for each work, two panels abreast.
func (t *resultTable) drawChart(path string) error {
	const panelWidth, labelWidth, barWidth, rowHeight = 450, 185, 200, 18
	panelHeight := (len(t.contestants) + 2) * rowHeight
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">`+"\n"+
		`<title>Requests a second</title><rect width="100%%" height="100%%" fill="white"/>`+"\n", 2*panelWidth, (len(t.works)+1)/2*panelHeight+rowHeight)
	for i, w := range t.works {
		left, y, most := i%2*panelWidth+labelWidth, i/2*panelHeight+rowHeight, 1.0
		for _, s := range t.scores[i] {
			most = max(most, median(s.PerSecond))
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" font-weight="bold">%s: requests a second</text>`+"\n", left-labelWidth/2, y, html.EscapeString(w.name))
		for _, c := range t.contestants {
			s, ran := t.scores[i][c.Name]
			if !ran {
				continue
			}
			colour, rate := "#a8b0b8", median(s.PerSecond)
			if c.Family == ours {
				colour = "#1565c0"
			}
			y += rowHeight
			width := int(barWidth * rate / most)
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="13" fill="%s"/><text x="%d" y="%d">%.0f</text>`+"\n",
				left-6, y, html.EscapeString(c.Name), left, y-10, width, colour, left+width+4, y, rate)
		}
	}
	return os.WriteFile(path, []byte(svg.String()+"</svg>\n"), 0o644)
}
