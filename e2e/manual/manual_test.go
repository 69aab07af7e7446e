// Package manual checks that what the docs show works.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/manyhands-dev/manyhands/e2e/internal/rig"
	"github.com/manyhands-dev/manyhands/internal/topology"
)

const repo = "../.."

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, dir, name, content string) {
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("%s is not in:\n%s", pattern, text)
	}
}

func pages(t *testing.T) []string {
	docs, err := filepath.Glob(repo + "/docs/*.md")
	must(t, err)
	return append(docs, repo+"/README.md", repo+"/CONTRIBUTING.md")
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func blocks(page, language string) (found []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		if block[1] == language {
			found = append(found, block[2])
		}
	}
	return found
}

// commands returns the lines of a page's sh blocks.
func commands(page string) []string {
	return strings.FieldsFunc(strings.Join(blocks(page, "sh"), ""), func(r rune) bool { return r == '\n' })
}

func eachBlock(t *testing.T, language string, test func(t *testing.T, block string)) {
	count := 0
	for _, page := range pages(t) {
		for i, block := range blocks(read(t, page), language) {
			count++
			t.Run(fmt.Sprint(filepath.Base(page), "/", i), func(t *testing.T) { test(t, block) })
		}
	}
	if count < 10 {
		t.Errorf("only %d blocks of %s were found", count, language)
	}
}

func TestEveryCellRuns(t *testing.T) {
	eachBlock(t, "js", func(t *testing.T, code string) {
		t.Parallel()
		if out, err := rig.New(t).Command("brain", "run", "-e", code).CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
	})
}

func TestEveryConfigLoads(t *testing.T) {
	eachBlock(t, "hcl", func(t *testing.T, config string) {
		dir := t.TempDir()
		t.Setenv("HOME", dir)
		servers := `{"mcpServers": {}}`
		if strings.Contains(config, "imported") {
			servers = `{"mcpServers": {"github": {"command": "true"}}}`
		}
		for name, content := range map[string]string{
			"topology.hcl": config, "docs/a": "", "notes/a": "", "check-command.sh": "", "tls/cert.pem": "", "tls/key.pem": "", "brain.creds": "", "ca.pem": "",
			".claude/settings.json": "{}", ".claude.json": "{}", ".cursor/mcp.json": "{}", ".codex/config.toml": "",
			".mcp.json": servers,
		} {
			write(t, dir, name, content)
		}
		_, err := topology.Load(topology.Source{File: filepath.Join(dir, "topology.hcl")})
		must(t, err)
	})
}

func TestEveryCommandAndFlagExists(t *testing.T) {
	r := rig.New(t)
	help := map[string]string{}
	command := regexp.MustCompile("(?m)(?:^|`|-- )((?:brain|hand) [a-z]+\\b)([^`'\n]*)")
	for _, page := range pages(t) {
		text := read(t, page)
		shown := strings.Join(append(blocks(text, "sh"), regexp.MustCompile("`[^`\n]+`").FindAllString(fence.ReplaceAllString(text, ""), -1)...), "\n")
		for _, use := range command.FindAllStringSubmatch(shown, -1) {
			words := strings.Fields(use[1])
			if next := regexp.MustCompile(`^ (create|list|revoke|delete)\b`).FindStringSubmatch(use[2]); next != nil {
				words = append(words, next[1])
			}
			name := strings.Join(words, " ")
			if help[name] == "" {
				out, _ := r.Command(words[0], append(words[1:], "--help")...).CombinedOutput() // what it prints is checked
				help[name] = string(out)
			}
			for _, want := range append(regexp.MustCompile(` --[a-z-]+`).FindAllString(use[2], -1), "Usage: "+use[1]) {
				if !strings.Contains(help[name], want) {
					t.Errorf("%s shows `%s`, whose help has no %q", page, use[1]+use[2], want)
				}
			}
		}
	}
	if len(help) < 20 {
		t.Errorf("only %d commands were found", len(help))
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, page := range pages(t) {
		for _, to := range link.FindAllStringSubmatch(fence.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if to[1] != "" {
				target = filepath.Join(filepath.Dir(page), to[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if to[2] != "" && !strings.Contains(strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(read(t, target)), ""), " ", "-"), "#-"+to[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, target, to[2])
			}
		}
	}
}
