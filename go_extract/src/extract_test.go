package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func extracted(file, text string) record {
	return extract(input{file, text}, defaultInvariantMarkers())
}

// hazardsOf gives each go_unsafe and test_sweep fact of a snippet as kind or kind:detail.
func hazardsOf(t *testing.T, file, snippet string) string {
	t.Helper()
	r := extracted(file, "package p\n"+snippet)
	if r.Degraded {
		t.Fatalf("the snippet is not whole: %v", r.Problems)
	}
	var found []string
	for _, f := range r.Facts {
		if f.Fact == "go_unsafe" || f.Fact == "test_sweep" {
			found = append(found, strings.TrimSuffix(strings.TrimPrefix(f.Kind, "ambient_call")+":"+f.Detail, ":"))
		}
	}
	return strings.Join(found, " ")
}

type hazardCase struct{ name, snippet, want string }

func checkHazards(t *testing.T, file string, cases []hazardCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got := hazardsOf(t, file, c.snippet); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAmbientUsesGoByMeaning(t *testing.T) {
	const std = "import \"time\"\n"
	checkHazards(t, "a.go", []hazardCase{
		{"call", std + "func f() { time.Now() }", ":time.Now"},
		{"value", std + "var now = time.Now", ":time.Now"},
		{"harmless member", std + "var d = time.Second", ""},
		{"alias", `import tm "time"; func f() { tm.Since(x) }`, ":time.Since"},
		{"alias hides the usual name", `import tm "time"; func f() { time.Now() }`, ""},
		{"other package of that name", `import "example.com/time"; func f() { time.Now() }`, ""},
		{"crypto is not math", `import "crypto/rand"; func f() { rand.Int(r, n) }`, ""},
		{"major version", `import "math/rand/v2"; func f() { rand.IntN(3) }`, ":math/rand/v2.IntN"},
		{"dot import", `import . "os"; func f() { Getenv("X") }`, ":os.Getenv"},
		{"dot import, not a use", `import . "time"; type T struct{ Now int }; func (T) Since() { _ = T{Now: 1}.Now }`, ""},
		{"dot import, shadowed", `import . "time"; func f() { Now := 1; _ = Now }`, ""},
		{"parameter", std + "func f(time C) { time.Now() }", ""},
		{"receiver", std + "func (time C) f() { time.Now() }", ""},
		{"named result", std + "func f() (time C) { time.Now(); return }", ""},
		{"closure parameter", std + "func f() { _ = func(time C) { time.Now() }; time.Now() }", ":time.Now"},
		{"own initializer", std + "func f() { time := time.Now(); time.Now() }", ":time.Now"},
		{"before the local", std + "func f() { time.Now(); var time C; time.Until() }", ":time.Now"},
		{"later in a group", std + "func f() { var (time = c; x = time.Now()) }", ""},
		{"after the block", std + "func f() { { time := c; time.Until() }; time.Now() }", ":time.Now"},
		{"if and else", std + "func f() { if time := c; time.Now() { } else { time.Now() } }", ""},
		{"range", std + "func f() { for _, time := range g(time.Now()) { time.Until() } }", ":time.Now"},
		{"type switch", std + "func f() { switch time := x.(type) { case C: time.Now() } }", ""},
		{"select", std + "func f() { select { case time := <-c: time.Until(); default: time.Now() } }", ":time.Now"},
		{"field", std + "func f() { p.time.Now() }", ""},
		{"string and comment", std + "var s = \"time.Now()\" // time.Now()", ""},
	})
}

func TestGoroutinesWithAnOwnerAreNotNaked(t *testing.T) {
	checkHazards(t, "a.go", []hazardCase{
		{"naked", "func f() { go work() }", "naked_go"},
		{"wait group", "func f() { wg.Add(1); go func() { defer wg.Done() }(); wg.Wait() }", ""},
		{"group in a field", "func (p *P) f() { p.wg.Add(1); go p.run() }; func (q *P) run() { defer q.wg.Done() }", ""},
		{"group handed over", "func f() { wg.Add(1); go elsewhere(&wg); wg.Wait() }", ""},
		{"channel handed over", "func f() { c := make(chan int); go elsewhere(c); <-c }", ""},
		{"local function", "func f() { run := func() { wg.Done() }; wg.Add(1); go run() }", ""},
		{"second is not owned", "func f() { wg.Add(1); go func() { wg.Done() }(); go func() {}() }", "naked_go"},
		{"done with no add", "func f() { go func() { wg.Done() }() }", "naked_go"},
		{"context is no owner", "func f() { n.Add(1); go func() { <-ctx.Done() }() }", "naked_go"},
		{"counter is no owner", "func f() { n.Add(1); go report(n) }", "naked_go"},
		{"joined by a channel", "func f() { go func() { done <- g() }(); <-done }", ""},
		{"drained", "func f() { go func() { defer close(c) }(); for v := range c {} }", ""},
		{"never read", "func f() { go func() { done <- g() }() }", "naked_go"},
		{"slice is no channel", "func f() { go use(items); for i := range items {} }", "naked_go"},
		{"shared stop signal", "func f() { go use(stop); <-stop }", "naked_go"},
	})
}

func TestOtherHazards(t *testing.T) {
	checkHazards(t, "a.go", []hazardCase{
		{"init", "func init() {}; func (T) init() {}", "init_decl"},
		{"blank import", `import _ "embed"`, "blank_import:embed"},
		{"error text", `func f() { _ = "x" != (err.Error()) }`, "error_string_match"},
		{"error text in strings", `import s "strings"; func f() { s.HasPrefix(err.Error(), "x") }`, "error_string_match"},
		{"not package strings", `import "strings"; func f(strings S) { strings.Contains(err.Error(), "x") }`, ""},
		{"Error with an argument", `func f() { _ = l.Error("x") == nil }`, ""},
		{"lint:ignore", "//lint:ignore U1000\n//lint:ignore U1000 kept", "reasonless_suppression://lint:ignore"},
		{"exhaustive with a reason beside it", "// Reason: open set\n//exhaustive:ignore", ""},
		{"exhaustive with other comments", "// reason:\n// Pick one.\n//exhaustive:ignore", "reasonless_suppression://exhaustive:ignore"},
		{"exhaustive", "//exhaustive:ignore\n//exhaustive:ignore open set", "reasonless_suppression://exhaustive:ignore"},
		{"nolint, bare", "//nolint // why", "reasonless_suppression://nolint"},
		{"nolint, no reason", "//nolint:errcheck //", "reasonless_suppression://nolint"},
		{"nolint, reasoned", "//nolint:errcheck // closing\n//nolinter", ""},
		{"seam error", `type AError struct{}; func (*AError) Error() string { return "a" }`,
			"seam_error_message_no_req:AError seam_error_missing_req:AError"},
		{"good seam error", `type AError struct{ Code, Spec string }; func (AError) Error() string { return "violates REQ " }`, ""},
		{"skip outside a test", "func f(t T) { t.Skip() }", ""},
	})
}

func TestHazardsOfTests(t *testing.T) {
	const std = "import (\"testing\"; m \"math\")\n"
	checkHazards(t, "a_test.go", []hazardCase{
		{"skip", std + `func f(t *testing.T) { t.Skipf("x") }`, "t_skip"},
		{"skip through a copy", std + "func f(t testing.TB) { u := t; u.SkipNow() }", "t_skip"},
		{"skip through a harness", std + "type H struct{ *testing.T }; func f(h H) { h.Skip() }", "t_skip"},
		{"skip through a suite", std + "func (s *S) f() { s.T().Skip() }", "t_skip"},
		{"a reader's Skip", std + `func f(t *testing.T, p *Parser) { r := open("x"); r.Skip(3); p.Skip() }`, ""},
		{"bitmask", std + "func f() { for i := 0; i < 1<<n; i++ {} }", "bitmask:1<<n"},
		{"power", std + "func f() { for i := 0.0; i < m.Pow(2, n); i++ {} }", "bitmask:m.Pow(2, n)"},
		{"nested", std + "func f() { for { for range a { for { for { for {} } } } } }", "nested-loops:3 nested-loops:4"},
		{"tables", std + "func f() { for range a { for range b { for range 1 << n {} } } }", ""},
	})
}

func TestADeviationCoversItsOwnDeclarationOnly(t *testing.T) {
	r := extracted("a.go", `package p
import "time"

//spec:deviates spec://p/D#a reason="first"
func (A) Run() { time.Now() }
func (B) Run() {
	//spec:deviates spec://p/D#a reason="in a body"
	time.Now()
}
//spec:deviates spec://p/D#a reason=" "
func blank() { time.Now() }
//spec:deviates spec://p/D#a reason="group"
var (
	x = time.Now()
	//spec:deviates spec://p/D#a reason="own"
	y = time.Now()
)`)
	var got []string
	for _, f := range r.Facts {
		if f.Fact == "go_unsafe" {
			got = append(got, f.Within+"="+f.Reason)
		}
	}
	if want := []string{"A.Run=first", "B.Run=", "blank=", "x=group", "y=own"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestItemsAndAssertions(t *testing.T) {
	r := extracted("a.go", `package p
//spec:cell seam=S variant=v
//spec:implements spec://p/D#a
type ID string
type Alias = string
var a, _ = 1, 2
func (*G[T]) Run() {}
var _ seams.S = (*G[int])(nil)
var _ S = T{}`)
	var got []string
	for _, f := range r.Facts[1:] {
		got = append(got, oneLine(fmt.Sprintln(f.Line, f.Kind, f.Receiver, f.Symbol, f.Underlying, f.Seam, f.Impl, f.Attrs, f.HasMarker)))
	}
	want := []string{
		"4 type ID string [seam=S variant=v] true",
		"5 type Alias [] false",
		"6 var a [] false",
		"7 method G Run [] false",
		"8 seams.S G [] false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarkers(t *testing.T) {
	r := extracted("a.go", `//spec:scope spec://p/D#all
package p
// spec:implements spec://p/D#spaced
//spec:unknown tag
//spec:deviates spec://p/D#a reason="a r=9 b" r=2
const (First, Second = 1, 2)`)
	if len(r.Markers) != 2 || r.Degraded {
		t.Fatalf("got %+v", r)
	}
	if m := r.Markers[0]; m.Tag != "scope" || m.Symbol != nil || m.Revision != nil || m.Line != 1 {
		t.Errorf("the package's marker is %+v", m)
	}
	if m := r.Markers[1]; *m.Symbol != "First" || *m.Revision != 2 || *m.Reason != "a r=9 b" {
		t.Errorf("the group's marker is %+v", m)
	}
}

func TestAMalformedDirectiveIsStatedAndTheRestIsKept(t *testing.T) {
	for _, directive := range []string{
		"scope", "cell", "implements r=1", "implements spec://p/D#a r=two", "implements spec://p/D#a r=99999999999",
		`deviates spec://p/D#a reason="open`, "deviates spec://p/D#a because",
	} {
		r := extracted("a.go", "package p\n//spec:"+directive+"\nfunc init() {}")
		if !r.Degraded || len(r.Problems) != 1 || r.Problems[0].Kind != "directive" || r.Problems[0].Line != 2 {
			t.Errorf("%s: the problems are %v", directive, r.Problems)
		}
		if last := r.Facts[len(r.Facts)-1]; last.Kind != "init_decl" || last.Reason != "" {
			t.Errorf("%s: the last fact is %+v", directive, last)
		}
	}
}

const sample = `//line elsewhere.go:90
package p

import (
	"testing"
	tm "time"
)

// TODO: custom
/* INVARIANT: held */
//spec:implements spec://p/D#a r=1
type AError[T any] struct{ f func(a, b int) }

const (A, B = iota, "é"; C, D)

func (e *AError[T]) Error(t *testing.T) string {
	wg.Add(1)
	go func() { defer wg.Done(); t.Skip(tm.Now()) }()
	for i := 0; i < 1<<3; i++ { switch v := x.(type) { case int: <-v } }
	return ""
}
`

func TestEveryPrefixGivesAStatedResult(t *testing.T) {
	for end := range len(sample) {
		in := input{"a_test.go", sample[:end]}
		for _, p := range slices.Concat(extracted(in.File, in.Text).Problems, outlineOf(in).Problems) {
			if p.Kind == "internal" {
				t.Errorf("cut at byte %d: %s", end, p.Message)
			}
		}
		locate(in, strings.Count(in.Text, "\n")+1, 99)
	}
}

func TestASyntaxErrorKeepsTheFactsAroundIt(t *testing.T) {
	r := extracted("a.go", "//line x.go:50\npackage p\nimport \"os\"\nfunc f() { os.Getenv(1 2) }\nfunc init() {}")
	if !r.Degraded || r.Problems[0].Kind != "syntax" || r.Problems[0].Line != 4 {
		t.Errorf("the problems are %v", r.Problems)
	}
	for _, kind := range []string{"ambient_call", "init_decl"} {
		if !slices.ContainsFunc(r.Facts, func(f fact) bool { return f.Kind == kind }) {
			t.Errorf("%s is lost", kind)
		}
	}
}

func TestNestingPastTheParsersLimitIsRefused(t *testing.T) {
	if r := extracted("a.go", "package p\nvar x = "+strings.Repeat("(", 200_000)); !r.Degraded {
		t.Errorf("got %+v", r)
	}
}

func TestLineEndsAndAByteOrderMarkChangeNothing(t *testing.T) {
	saved := "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")
	if got, want := extracted("a_test.go", saved), extracted("a_test.go", sample); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLinesAreCountedAsWritten(t *testing.T) {
	for text, want := range map[string]int{"": 0, "package p": 1, "package p\n": 1, "package p\n\n//": 3} {
		if got := *extracted("a.go", text).Facts[0].Lines; got != want {
			t.Errorf("%q has %d lines, want %d", text, got, want)
		}
	}
}

func TestInvariantMarkersAreTheCallersChoice(t *testing.T) {
	for marker, line := range map[string]int{"TODO:": 9, "INVARIANT:": 10} {
		facts := extract(input{"a.go", sample}, []string{marker}).Facts
		facts = slices.DeleteFunc(facts, func(f fact) bool { return f.Fact != "invariant_comment" })
		if len(facts) != 1 || facts[0].Marker != marker || facts[0].Line != line {
			t.Errorf("%s gives %+v", marker, facts)
		}
	}
}
