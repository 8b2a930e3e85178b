package weightpricer

import (
	"testing"

	"example.com/parcels/internal/seams"
)

func TestPrice(t *testing.T) {
	cases := []struct {
		name  string
		grams int
		want  seams.Cents
	}{
		{"weightless", 0, 0},
		{"one kilogram", 1000, 200},
		{"just over", 1001, 400},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, err := New(200).Price(seams.Parcel{Grams: c.grams})
			if got != c.want || (err != nil) != (c.want == 0) {
				t.Errorf("got %d with the error %v, want %d", got, err, c.want)
			}
		})
	}
}
