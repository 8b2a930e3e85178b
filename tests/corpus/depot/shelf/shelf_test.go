package shelf

import "testing"

func TestPut(t *testing.T) {
	var s Shelf
	if err := s.Put(Item{Name: "anvil", Weight: limit + 1}); err == nil {
		t.Errorf("the load is %d, want a refusal", s.Load())
	}
}
