package rig

// Listed is one line of the system's list of processes.
type Listed struct {
	PID, Parent int
	Started     string // tells it from a later process with its id
	Command     string
}

// Same reports whether both are one process, which may have changed its parent or program.
func (l Listed) Same(other Listed) bool { return l.PID == other.PID && l.Started == other.Started }
