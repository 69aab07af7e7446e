// Package protocol defines the messages between a brain and a hand, and the
// link that carries them. It does not know how a link reaches the other side.
package protocol

import (
	"fmt"
	"strings"
)

// Version is the version of the wire protocol. Both sides must speak the same.
const Version = 2

// CheckName refuses a name that cannot be part of a bus subject.
func CheckName(name string) error {
	valid := name != "" && len(name) <= 63 && name[0] != '-' && name[0] != '_' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
	if !valid {
		return fmt.Errorf("%q is not a valid name: use 1 to 63 lower-case letters, digits, hyphens and underscores, and start with a letter or digit", name)
	}
	return nil
}
