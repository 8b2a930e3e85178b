package seams

import "testing"

//spec:verifies spec://parcels/PROP-001#ids r=1
func TestParseParcelID(t *testing.T) {
	for text, valid := range map[string]bool{"P1": true, "P": false, "17": false} {
		if _, err := ParseParcelID(text); (err == nil) != valid {
			t.Errorf("ParseParcelID(%q) gave the error %v", text, err)
		}
	}
}

//spec:verifies spec://parcels/PROP-001#prices r=2
func TestCharge(t *testing.T) {
	for service, want := range map[Service]Cents{Standard: 30, Express: 60} {
		if got := service.Charge(30); got != want {
			t.Errorf("service %d charges %d, want %d", service, got, want)
		}
	}
}
