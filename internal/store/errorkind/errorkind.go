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

	// A code is just what tells errors apart, though it looks like an id or a path.
	// These are codes wherever they stand: E1001, ERR_42, ORA-00942 and auth/user-not-found.
	errorCode = regexp.MustCompile(`^(E|ERR|ORA)[-_]?\d{2,5}$|^[a-z]+/[a-z]+([-_][a-z]+)+$`)
	// These are codes only after a word that announces one: 404, 23505, PGRST116 and storage/unauthorized.
	possibleCode = regexp.MustCompile(`^([A-Z]{1,5}[-_]?)?\d{1,5}$|^\d\d[A-Z]\d\d$|^[a-z]+/[a-z]+$`)
	beforeCode   = regexp.MustCompile(`(?i)^(answered|status|http|exit|error|errno|sqlstate|type)$|code$`)
)

// Of returns what stays of an error when its ids, ports and times are left out.
func Of(errorText string) string {
	var kept []string
	previous := ""
	for _, bounds := range errorWord.FindAllStringIndex(errorText, -1) {
		word := errorText[bounds[0]:bounds[1]]
		isPath := strings.HasSuffix(errorText[:bounds[0]], "/")
		if !variableWord.MatchString(word) || !isPath && isCode(word, previous) {
			kept = append(kept, word)
		}
		previous = word
	}
	if len(kept) > 2*endWords {
		kept = slices.Delete(kept, endWords, len(kept)-endWords)
	}
	return strings.Join(kept, " ")
}

func isCode(word, previous string) bool {
	return errorCode.MatchString(word) || possibleCode.MatchString(word) && beforeCode.MatchString(previous)
}
