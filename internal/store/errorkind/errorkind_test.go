package errorkind

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
)

func TestIDsPortsAndTimesDoNotSplitAKindOfError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(letters string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return string(b)
	}
	const hex, lower = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz"
	makers := []func() string{
		func() string {
			return fmt.Sprintf("read tcp 127.0.0.1:%d->[::1]:3000: connection reset", random.IntN(65536))
		},
		func() string {
			return fmt.Sprintf(`answered 404 Not Found: {"error":"no order","id":%d}`, random.IntN(1000))
		},
		func() string {
			return fmt.Sprintf(`answered 404 Not Found: {"error":"no user","job":"job_%s"}`, text(hex, 8))
		},
		func() string {
			return "answered 500: request " + text(hex, 8) + "-" + text(hex, 4) + "-" + text(hex, 12)
		},
		func() string { return "answered 502: request " + text(hex, 32) },
		func() string { return "no customer cus_" + text(lower+strings.ToUpper(lower), 14) + "Q" },
		func() string { return "550 <" + text(lower, 6) + "@example.com>: no such mailbox" },
		func() string { return "expired " + time.Unix(random.Int64N(2e9), 0).UTC().Format(time.RFC1123) },
		func() string { return "timed out after " + time.Duration(random.Int64N(1e11)).String() },
		func() string { return "exit status 1: open /tmp/" + text(lower, 9) + ": denied" },
		func() string { return "exit status 2: open /tmp/" + text(lower, 9) + ": denied" },
		func() string { return `{"code":"not_found"}` },
		func() string { return `{"code":"rate_limited"}` },
		func() string { return fmt.Sprintf("there is no order A-%d", random.IntN(10_000)) },
		func() string { return "open /var/" + text(lower, 4) + "-" + text(lower, 4) + ": no room" },
		func() string {
			return safetext.Clip(fmt.Sprint("job ", random.IntN(2000), strings.Repeat(" at some frame", 300)), 2000)
		},
	}
	seen := map[string]bool{}
	for _, next := range makers {
		first := next()
		for range 200 {
			if other := next(); Of(other) != Of(first) {
				t.Fatalf("these are of two kinds:\n%s\n%s", first, other)
			}
		}
		if seen[Of(first)] {
			t.Errorf("%s is of the same kind as another error", first)
		}
		seen[Of(first)] = true
	}
}

func TestCodesTellErrorsApart(t *testing.T) {
	for _, pair := range [][2]string{
		{`{"error":"auth/user-not-found"}`, `{"error":"storage/quota-exceeded"}`},
		{`{"error":"auth/forbidden"}`, `{"error":"storage/unauthorized"}`},
		{"refused (auth/user-not-found)", "refused (auth/wrong-password)"},
		{"answered 400 Bad Request: E1001", "answered 400 Bad Request: E2002"},
		{`{"errorCode":10001}`, `{"errorCode":20002}`},
		{`{"code":"PGRST116"}`, `{"code":"PGRST301"}`},
		{"failed (SQLSTATE 42P01)", "failed (SQLSTATE 23505)"},
	} {
		if Of(pair[0]) == Of(pair[1]) {
			t.Errorf("%s and %s are of one kind", pair[0], pair[1])
		}
	}
}
