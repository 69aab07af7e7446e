package rig

import "slices"

// Listed is one line of the system's list of processes.
type Listed struct {
	PID, Parent int
	Started     string // tells it from a later process with its id
	Command     string
}

// Same reports whether both are one process, which may have changed its parent or program.
func (l Listed) Same(other Listed) bool { return l.PID == other.PID && l.Started == other.Started }

// Children lists the live processes that pid has started.
func Children(pid int) []Listed {
	return slices.DeleteFunc(Live(), func(l Listed) bool { return l.Parent != pid })
}
