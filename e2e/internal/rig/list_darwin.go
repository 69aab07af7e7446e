package rig

import (
	"fmt"
	"os/exec"
	"strings"
)

// Live lists the system's processes that have not ended.
func Live() (all []Listed) {
	const started, command = 3, 8 // a date has five fields
	list, err := exec.Command("ps", "-axww", "-o", "pid=,ppid=,state=,lstart=,command=").Output()
	if err != nil {
		panic(err)
	}
	for line := range strings.Lines(string(list)) {
		var l Listed
		var state string
		fields := strings.Fields(line)
		if _, err := fmt.Sscan(line, &l.PID, &l.Parent, &state); err == nil && len(fields) > command && state[0] != 'Z' {
			l.Started, l.Command = strings.Join(fields[started:command], " "), strings.Join(fields[command:], " ")
			all = append(all, l)
		}
	}
	return all
}
