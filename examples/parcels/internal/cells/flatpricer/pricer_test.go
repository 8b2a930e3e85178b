package flatpricer

import (
	"testing"

	"example.com/parcels/internal/seams"
)

func TestPrice(t *testing.T) {
	for grams, want := range map[int]seams.Cents{0: 0, 1: 500, 9000: 500} {
		got, err := New(500).Price(seams.Parcel{Grams: grams})
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("%d g costs %d with the error %v, want %d", grams, got, err, want)
		}
	}
}
