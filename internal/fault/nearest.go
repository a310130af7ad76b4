package fault

import "github.com/xrash/smetrics"

// DidYouMean begins a hint with the name that is nearest to a misspelt one, or is empty if none is near.
func DidYouMean(typed, prefix string, names []string) string {
	best, bestScore := "", 0.8
	for _, name := range names {
		if score := smetrics.JaroWinkler(typed[:min(len(typed), 64)], name, 0.7, 4); score > bestScore {
			best, bestScore = name, score
		}
	}
	if best == "" {
		return ""
	}
	return "did you mean " + prefix + best + "? "
}
