package files

import (
	"errors"

	"golang.org/x/sys/unix"
)

func openBeneath(dir descriptor, rel string, flags int) (descriptor, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := uninterrupted(func() (int, error) { return unix.Openat2(int(dir), rel, &how) })
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // an old kernel, or a container's filter
		return openStepwise(dir, rel, flags)
	}
	return descriptor(fd), err
}

// spelling returns the form in which two names of one file are equal.
func spelling(name string) string { return name }

func uncache(fd descriptor) { _ = unix.Fadvise(int(fd), 0, 0, unix.FADV_DONTNEED) }
