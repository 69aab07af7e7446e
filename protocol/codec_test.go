package protocol

import (
	"bytes"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

func samples(t testing.TB) (messages []Message) {
	random := rand.New(rand.NewSource(1))
	for _, kind := range kinds {
		for range 20 {
			value, ok := quick.Value(kind, random)
			if !ok {
				t.Fatalf("cannot make a %v", kind)
			}
			m := reflect.New(kind)
			m.Elem().Set(value)
			messages = append(messages, m.Interface())
		}
	}
	return messages
}

func encode(t testing.TB, m Message) []byte {
	var buf bytes.Buffer
	tail, err := Encode(&buf, m)
	if err != nil {
		t.Fatal(err)
	}
	return append(buf.Bytes(), tail...)
}

// alike is reflect.DeepEqual, except that an empty slice or map is like a nil one.
func alike(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Pointer:
		return a.IsNil() == b.IsNil() && (a.IsNil() || alike(a.Elem(), b.Elem()))
	case reflect.Struct:
		for i := range a.NumField() {
			if !alike(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.Slice:
		for i := range min(a.Len(), b.Len()) {
			if !alike(a.Index(i), b.Index(i)) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Map:
		for key, value := range a.Seq2() {
			if other := b.MapIndex(key); !other.IsValid() || !alike(value, other) {
				return false
			}
		}
		return a.Len() == b.Len()
	}
	return a.Equal(b)
}

func TestEveryMessageSurvivesTheWire(t *testing.T) {
	for _, m := range append(samples(t), &Output{Item: Item{Data: "not UTF-8: \xff"}}) {
		wire := encode(t, m)
		back, err := Decode(wire)
		if _, refers := m.(*Data); !refers {
			clear(wire)
		}
		if err != nil || !alike(reflect.ValueOf(m), reflect.ValueOf(back)) {
			t.Fatalf("%+v came back as %+v, %v", m, back, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for i, m := range samples(f) {
		if i%20 == 0 {
			f.Add(encode(f, m))
		}
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		m, err := Decode(wire)
		if err != nil {
			return
		}
		if back, err := Decode(encode(t, m)); err != nil || !alike(reflect.ValueOf(m), reflect.ValueOf(back)) {
			t.Errorf("%+v came back as %+v, %v", m, back, err)
		}
	})
}
