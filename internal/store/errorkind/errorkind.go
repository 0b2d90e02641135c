// Package errorkind groups the texts of errors that differ only in ids, times and the like.
package errorkind

import (
	"regexp"
	"slices"
	"strings"
)

// endWords is how many words at each end of a long error decide its kind. The
// middle may have been cut out, at a place that depends on the length of its ids.
const endWords = 20

var (
	// A word includes the punctuation inside addresses, paths and times.
	errorWord = regexp.MustCompile(`[\pL\pN_]+(?:[-.:/@+%=~?&]+[\pL\pN_]+)*`)

	// variableWord matches what differs from one run to the next.
	variableWord = regexp.MustCompile(strings.Join([]string{
		`[\pN@/]`,            // Numbers, times, ports, most ids, paths, and mail and web addresses.
		`^[a-z]+_.*[A-Z]`,    // Ids such as cus_NffrFeUfNVHib.
		`(^|[_-])[a-f]{6,}$`, // Hexadecimal that happens to have no digit.
		`^[A-Z]{20,}$`,       // Base 32 that happens to have no digit.
		`^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)$`,
		`^(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$`,
	}, "|"))

	// A short number after one of codeWords is a status, which is just what tells errors apart.
	codeWords = []string{"answered", "status", "code", "http", "exit"}
	code      = regexp.MustCompile(`^\d{1,3}$`)
)

// Of returns what stays of an error when its ids, ports and times are left out.
func Of(errorText string) string {
	var kept []string
	previous := ""
	for _, word := range errorWord.FindAllString(errorText, -1) {
		isCode := code.MatchString(word) && slices.Contains(codeWords, strings.ToLower(previous))
		if isCode || !variableWord.MatchString(word) {
			kept = append(kept, word)
		}
		previous = word
	}
	if len(kept) > 2*endWords {
		kept = slices.Delete(kept, endWords, len(kept)-endWords)
	}
	return strings.Join(kept, " ")
}
