package memoryledger

import (
	"errors"
	"testing"
	"time"

	"example.com/parcels/internal/seams"
)

type stoppedClock struct{}

func (stoppedClock) Now() time.Time { return time.Unix(60, 0) }

//spec:verifies spec://parcels/PROP-001#ledger r=1
func TestRecord(t *testing.T) {
	ledger := New(stoppedClock{})
	if entry, err := ledger.Record("P1", 500); err != nil || entry.At.Unix() != 60 {
		t.Errorf("got %v with the error %v, want an entry at second 60", entry, err)
	}
	var refusal *seams.Error
	if _, err := ledger.Record("P1", 500); !errors.As(err, &refusal) || refusal.Code != seams.Duplicate {
		t.Errorf("a second P1 gave the error %v, want a duplicate", err)
	}
}
