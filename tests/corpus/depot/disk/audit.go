//go:build audit

package disk

// AuditLog names the log.
func AuditLog() string { return Path("audit") }
