//go:build !windows

package disk

func folder() string { return "/var/depot/" }
