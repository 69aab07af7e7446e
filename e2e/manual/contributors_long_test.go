//go:build external && long && linux

package manual

import (
	"regexp"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
)

// Whole, these take over an hour. So tests are only listed, and the benchmarks run one row.
func TestTheCommandsForContributors(t *testing.T) {
	t.Parallel()
	m := newTerminal(t, rig.New(t), "answers")
	answers, chosen := m.dir, regexp.MustCompile(` -(?:run|bench) (\w+)`)
	m.dir = clone(t)
	for _, line := range otherCommands(t, true) {
		switch {
		case strings.HasPrefix(line, "go test"):
			names := "."
			if choice := chosen.FindStringSubmatch(line); choice != nil {
				names = choice[1]
			}
			matches(t, m.run(line+" -list "+names), `(?m)^(Test|Benchmark)`)
		case strings.HasSuffix(line, "-sweep"):
			matches(t, m.run(line+" -time 1ms -only '^hands$'"), "hands")
		case strings.HasPrefix(line, "go run"):
			matches(t, m.run(line+" -time 1ms -only 'MB string'"), `1 MB string \| library .* ms`)
		default:
			m.run(line+" "+answers, "diff -r sandbox/testdata/corpus/answers "+answers)
		}
	}
}
