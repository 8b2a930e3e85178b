package main

import (
	"slices"
	"testing"
)

func TestWaivers(t *testing.T) {
	cases := []struct{ file, code, want string }{
		{"a.go", "var x = 1 //nolint:gosec", "suppression"},
		{"a.go", "var x = 1 // nolint", "suppression"},
		{"a.go", "//lint:file-ignore U1000 kept", "suppression"},
		{"a.go", "/* #nosec G101 */", "suppression"},
		{"a.go", "//revive:disable-next-line", "suppression"},
		{"a.go", "// Write //nolint to be rid of it.\nvar s = `//nolint`", ""},
		{"a.go", `func f() { panic("TODO") }`, "stub"},
		{"a.go", `func f() { panic(fmt.Sprint("f: not yet implemented")) }`, "stub"},
		{"a.go", `func f() error { return errors.New("unimplemented") }`, "stub"},
		{"a.go", `func f() error { if x { return errors.New("not implemented") }; return nil }`, ""},
		{"a.go", `func f() { panic("no such todo item") }`, ""},
		{"a_test.go", `func (fake) f() { panic("not implemented") }`, ""},
		{"a_test.go", "func TestMain(m *testing.M) {}", "stub"},
		{"a_test.go", "import \"testing\"\nfunc TestA(t *testing.T) { t.SkipNow() }", "skip"},
		{"a.go", "func f() { scanner.Skip() }", ""},
	}
	for _, c := range cases {
		got := ""
		for _, waiver := range surveyOf(input{c.file, "package p\n" + c.code}).Waivers {
			got += waiver.Kind
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.code, got, c.want)
		}
	}
}

func TestASignatureHoldsNothingOfTheBody(t *testing.T) {
	got := surveyOf(input{"a.go", "package p\n// M is one.\n//go:noinline\nfunc (t *T) M() struct{} { return x }"})
	want := []function{{"T.M", "M is one.\n", "func (t *T) M() struct{}", "{ return x }", 4}}
	if !slices.Equal(got.Functions, want) {
		t.Errorf("got %+v", got.Functions)
	}
}
