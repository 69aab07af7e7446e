package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Live lists the system's processes that have not ended.
func Live() (all []Listed) {
	const state, parent, started = 0, 1, 19 // the fields after the name
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat") // it may have gone
		command, _ := os.ReadFile(dir + "/cmdline")
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > started && fields[state] != "Z" {
			l := Listed{Started: fields[started], Command: strings.ReplaceAll(string(command), "\x00", " ")}
			l.PID, _ = strconv.Atoi(filepath.Base(dir))
			l.Parent, _ = strconv.Atoi(fields[parent])
			all = append(all, l)
		}
	}
	return all
}
