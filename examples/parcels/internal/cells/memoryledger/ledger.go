// Package memoryledger keeps bookings in memory.
package memoryledger

import (
	"sync"

	"example.com/parcels/internal/seams"
)

// MemoryLedger is safe for concurrent use.
//
//spec:implements spec://parcels/PROP-001#ledger r=1
//spec:cell seam=Ledger variant=memory
type MemoryLedger struct {
	clock   seams.Clock
	mu      sync.Mutex
	entries map[seams.ParcelID]seams.Entry
}

var _ seams.Ledger = (*MemoryLedger)(nil)

// New returns an empty ledger.
//
//spec:implements spec://parcels/PROP-001#ledger r=1
func New(clock seams.Clock) *MemoryLedger {
	return &MemoryLedger{clock: clock, entries: map[seams.ParcelID]seams.Entry{}}
}

// Record implements seams.Ledger.
//
//spec:implements spec://parcels/PROP-001#ledger r=1
func (l *MemoryLedger) Record(id seams.ParcelID, price seams.Cents) (seams.Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, taken := l.entries[id]; taken {
		return seams.Entry{}, &seams.Error{Code: seams.Duplicate, Spec: "spec://parcels/PROP-001#ledger"}
	}
	l.entries[id] = seams.Entry{ID: id, Price: price, At: l.clock.Now()}
	return l.entries[id], nil
}
