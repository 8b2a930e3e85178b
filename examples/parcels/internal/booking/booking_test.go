package booking_test

import (
	"testing"

	"example.com/parcels/internal/registry"
	"example.com/parcels/internal/seams"
)

//spec:verifies spec://parcels/PROP-001#booking r=1
func TestBook(t *testing.T) {
	for tariff, want := range map[string]seams.Cents{"flat": 1000, "weight": 800} {
		desk, err := registry.Open(tariff)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := desk.Book("P7", 0, seams.Express); err == nil {
			t.Errorf("%s booked a weightless parcel", tariff)
		}
		if entry, err := desk.Book("P7", 1500, seams.Express); err != nil || entry.Price != want {
			t.Errorf("%s gave %v with the error %v, want %d", tariff, entry, err, want)
		}
	}
}
