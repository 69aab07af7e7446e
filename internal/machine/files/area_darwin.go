package files

import (
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func openBeneath(dir descriptor, rel string, flags int) (descriptor, error) {
	return openStepwise(dir, rel, flags)
}

// spelling returns the form in which two names of one file are equal. The
// system's usual file systems ignore case and Unicode normalisation.
func spelling(name string) string { return norm.NFD.String(cases.Fold().String(name)) }

// uncache does nothing, since the system has no call for it.
func uncache(descriptor) {}
