package main

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestABadRequestIsAnsweredAndServingGoesOn(t *testing.T) {
	exchanges := []struct{ request, want string }{
		{`{`, `"id":null,"error":{"code":-32700`},
		{`{"id":1,"method":"rename"}`, `"id":1,"error":{"code":-32601`},
		{`{"id":2,"method":"extract","params":{"files":3}}`, `"id":2,"error":{"code":-32602`},
		{`{"method":"initialized"}`, ""},
		{`{"id":"x","method":"extract","params":{"files":[{"file":"a.go"},{"file":"b.go"}]}}`, `"lines":0}],"markers":[]},{"protocol":1,"file":"b.go"`},
	}
	var in, out bytes.Buffer
	for _, e := range exchanges {
		fmt.Fprintf(&in, "content-length: %d\r\n\r\n%s", len(e.request), e.request)
	}
	if err := serve(&in, &out); err != nil {
		t.Fatal(err)
	}
	replies := bufio.NewReader(&out)
	for _, e := range exchanges {
		if e.want == "" {
			continue
		}
		if reply, err := readFrame(replies); err != nil || !strings.Contains(string(reply), e.want) {
			t.Errorf("%s got %s (%v)", e.request, reply, err)
		}
	}
}

func TestBrokenFramingIsAnError(t *testing.T) {
	for _, stream := range []string{"hello\r\n\r\n", "Content-Length: 999999999999\r\n\r\n", "Content-Length: 9\r\n\r\n{}"} {
		if err := serve(strings.NewReader(stream), &bytes.Buffer{}); err == nil {
			t.Errorf("%q was accepted", stream)
		}
	}
}
