package manual

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// fleetGuide returns the first section of docs/fleet.md, and the rest.
func fleetGuide(t *testing.T) (first, rest string) {
	parts := strings.SplitN(read(t, repo+"/docs/fleet.md"), "\n## ", 3)
	return parts[1], parts[2]
}

// checkout makes the project of the guide's job. Its tests pass only if two runs of them meet.
func checkout(t *testing.T, r *rig.Rig, root string) {
	write(t, root, "app/.gitignore", "out/\n.env\n")
	write(t, root, "app/.env", "stays here")
	write(t, root, "app/src/main", "source\r\n\xff")
	write(t, root, "app/test.sh", fmt.Sprintf(`#!/bin/sh -e
mktemp %[1]s/XXXXXX
until [ $(ls %[1]s | wc -l) = 2 ]; do sleep 0.05; done
mkdir -p out
{ cat src/main; pwd; } > out/app
`, r.Dir("tmp", "meeting")))
}

func checkJob(t *testing.T, printed, laptop, build1, build2 string) {
	matches(t, printed, `\Abuild-1: exit 0\nbuild-2: exit 0\s*\z`)
	for root, builder := range map[string]string{laptop: build1, build2: build2} {
		if got, want := read(t, root+"/app/out/app"), "source\r\n\xff"+builder+"/app\n"; got != want {
			t.Errorf("the artifact in %s is %q, want %q", root, got, want)
		}
	}
	absent(t, build1+"/app/.env")
}

func absent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("%s should not be there: %v", path, err)
	}
}

func TestOneCellTestsACheckoutOnTwoHandsAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	b := r.Brain(rig.BrainOptions{})
	builder := rig.HandOptions{Labels: map[string]string{"role": "build"}}
	laptop, build1, build2 := b.Join("laptop", rig.HandOptions{}), b.Join("build-1", builder), b.Join("build-2", builder)
	checkout(t, r, laptop.Root)
	write(t, build2.Root, "app/src/deleted", "")

	page, _ := fleetGuide(t)
	out, err := r.Command("brain", "run", "--state", b.State, "-e", blocks(page, "ts")[0]).CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	checkJob(t, string(out), laptop.Root, build1.Root, build2.Root)
	absent(t, build2.Root+"/app/src/deleted")
}
