package main

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// at locates the place that ‸ marks in a function's body.
func at(body string) place {
	before, after, _ := strings.Cut("package p\nimport (tm \"time\"; . \"os\")\nfunc (l *Ledger) f(n int) {\n"+body+"\n}", "‸")
	line := before[strings.LastIndex(before, "\n")+1:]
	return locate(input{"a.go", before + after}, strings.Count(before, "\n")+1, utf8.RuneCountInString(line))
}

func TestWhatANameWouldMean(t *testing.T) {
	cases := []struct{ body, name, want string }{
		{"tm.‸", "Now", "time.Now"},
		{"tm.‸\nreturn", "Now", "time.Now"},
		{`_, _ = "😀é", tm.N‸ow()`, "Now", "time.Now"},
		{"tm.‸", "Unix", ""},
		{"tm := l.clock\ntm.‸", "Now", ""},
		{"switch n {\ncase 1:\ntm := l.clock\n‸\n}", "tm.Now", ""},
		{"switch n {\ncase 1:\ntm := l.clock\ncase 2:\n‸\n}", "tm.Now", "time.Now"},
		{"l.tm.‸", "Now", ""},
		{"g().‸", "Getenv", ""},
		{"Get‸", "Getenv", "os.Getenv"},
		{"Getenv := 1\nGet‸", "Getenv", ""},
		{"http.‸", "Get", "net/http.Get"},
	}
	for _, c := range cases {
		if got := at(c.body).Ambient[c.name]; got != c.want {
			t.Errorf("in %q, %s means %q, want %q", c.body, c.name, got, c.want)
		}
	}
}

func TestVariablesComeInnermostFirst(t *testing.T) {
	got := at("var c tm.Clock\nn := 2\n‸\nvar later int").Variables
	if want := []variable{{"c", "time.Clock"}, {"l", "*Ledger"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
