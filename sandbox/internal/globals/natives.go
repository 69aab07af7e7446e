package globals

import (
	"bytes"
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	_ "crypto/sha1" // the digests are looked up by name
	_ "crypto/sha256"
	_ "crypto/sha512"
	"hash"
	"strings"
	"unicode/utf16"
	"uuid"

	"github.com/clipperhouse/uax29/v3/graphemes"
	"github.com/dop251/goja"
	"github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/manyhands-dev/manyhands/sandbox/internal/globals/builtin"
	"github.com/manyhands-dev/manyhands/sandbox/internal/globals/intl"
)

// natives returns the module "native": what the others need from Go.
func (r *realm) natives() *goja.Object {
	exports := r.vm.NewObject()
	for name, f := range map[string]any{
		"setTimeout": r.setTimeout,
		"fetch":      r.host.Fetch,
		"pow":        r.pow,

		"encode":       r.encode,
		"decode":       r.decode,
		"decoder":      r.decoder,
		"encodingName": encodingName,
		"withoutMark":  withoutMark,
		"indexOf":      indexOf,
		"digest":       r.digest,
		"sign":         r.sign,
		"fillRandom":   rand.Read,
		"randomUUID":   func() string { return uuid.NewV4().String() },

		"parseURL":      parseURL,
		"unescapeQuery": unescapeQuery,

		"table":      intl.Table,
		"locales":    intl.Locales,
		"collator":   r.collator,
		"changeCase": changeCase,
		"graphemes":  r.graphemes,
		"zone":       zone,
		"localZone":  localZone,
	} {
		builtin.Check(exports.Set(name, f))
	}
	return exports
}

func (r *realm) setTimeout(callback goja.Value, ms float64) {
	r.host.SetTimeout(func() { builtin.Call(builtin.Callable(callback), goja.Undefined()) }, ms)
}

func indexOf(data, wanted []byte, from int) int {
	from = min(from, len(data))
	if i := bytes.Index(data[from:], wanted); i >= 0 {
		return from + i
	}
	return -1
}

// digest returns null for an unknown algorithm, as sign does.
func (r *realm) digest(algorithm string, data []byte) goja.Value {
	return r.sum(algorithm, data, crypto.Hash.New)
}

func (r *realm) sign(algorithm string, key, data []byte) goja.Value {
	return r.sum(algorithm, data, func(h crypto.Hash) hash.Hash { return hmac.New(h.New, key) })
}

func (r *realm) sum(algorithm string, data []byte, start func(crypto.Hash) hash.Hash) goja.Value {
	for _, known := range []crypto.Hash{crypto.SHA1, crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		if known.String() == algorithm {
			h := start(known)
			h.Write(data)
			return r.vm.ToValue(r.vm.NewArrayBuffer(h.Sum(nil)))
		}
	}
	return goja.Null()
}

// parseURL resolves any references against base. It returns nil if one is invalid.
func parseURL(base string, references ...string) *url.Url {
	parsed, err := url.Parse(base)
	for i := 0; err == nil && i < len(references); i++ {
		parsed, err = parsed.Parse(references[i])
	}
	if err != nil {
		return nil
	}
	return parsed
}

// unescapeQuery keeps a malformed escape as it is, where net/url would fail.
func unescapeQuery(s string) string {
	s = strings.ReplaceAll(s, "+", " ")
	var out []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' {
			if escaped := hexPrefix(s[i+1 : min(i+3, len(s))]); len(escaped) == 1 {
				c, i = escaped[0], i+2
			}
		}
		out = append(out, c)
	}
	return fromUTF8(out)
}

func (r *realm) collator(options intl.Collation) builtin.Func {
	compare := r.comparer(options)
	return func(call goja.FunctionCall) goja.Value { return compare(call.Argument(0), call.Argument(1)) }
}

// graphemes returns the length, in UTF-16 units, of each character as a reader sees them.
func (r *realm) graphemes(s string) goja.Value {
	var lengths []any
	for each := graphemes.FromString(s); each.Next(); {
		lengths = append(lengths, len(utf16.Encode([]rune(each.Value()))))
	}
	return r.vm.NewArray(lengths...)
}

func changeCase(s, locale string, upper bool) string {
	if upper {
		return cases.Upper(language.Make(locale)).String(s)
	}
	return cases.Lower(language.Make(locale)).String(s)
}
