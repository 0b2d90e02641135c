package event_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/event"
)

const (
	urlencoded    = "application/x-www-form-urlencoded; charset=utf-8"
	multipartForm = "multipart/form-data; boundary=Xy"
)

func part(disposition, content string) string {
	return "--Xy\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
}

const lastBoundary = "--Xy--\r\n"

func TestFormKeepsEveryField(t *testing.T) {
	for _, test := range []struct{ contentType, data, want string }{
		{urlencoded, "address=a&id=1&address=b", `{"address":["a","b"],"id":"1"}`},
		{urlencoded, "text=a;b&off=50%&name=%41+%", `{"name":"A %","off":"50%","text":"a;b"}`},
		{urlencoded, `payload={"id":1}`, `{"id":1}`},
		{urlencoded, `payload=[1]`, `[1]`},
		{urlencoded, `payload={"id":1}%0A&id=2&from=x`, `{"id":1,"from":"x"}`},
		{urlencoded, `payload={}&from=x`, `{"from":"x"}`},
		{urlencoded, `payload=17&from=x`, `{"from":"x","payload":"17"}`},
		{urlencoded, `payload={"id":1}&payload=2`, `{"id":1,"payload":["{\"id\":1}","2"]}`},
		{multipartForm, part(`name="payload"; filename="p.json"`, `{"id":1}`) + part(`name="thumb"; filename="a.jpg"`, "12345") + lastBoundary,
			`{"id":1,"thumb":{"filename":"a.jpg","content_type":"","size":5}}`},
		{"text/plain", "a=1", ``},
	} {
		if body, err := event.ReadBody(test.contentType, []byte(test.data)); string(body.JSON) != test.want || err != nil {
			t.Errorf("%q gave %s, %v; want %s", test.data, body.JSON, err, test.want)
		}
	}
}

func TestFormThatCannotBeReadWholeIsAnError(t *testing.T) {
	field := part(`name="a"`, "1")
	for name, test := range map[string]struct{ contentType, data string }{
		"too many fields":         {urlencoded, strings.Repeat("a=1&", 10_001)},
		"too many parts":          {multipartForm, strings.Repeat(field, 10_001) + lastBoundary},
		"cut short":               {multipartForm, field + field},
		"no boundary":             {"multipart/form-data", field + lastBoundary},
		"a boundary from a field": {multipartForm, "--real\r\n\r\n" + field + lastBoundary + "--real--"},
	} {
		if body, err := event.ReadBody(test.contentType, []byte(test.data)); body.JSON != nil || err == nil {
			t.Errorf("%s gave %.60s, %v", name, body.JSON, err)
		}
	}
}

func TestKeyFromARepeatedFieldIsItsFirstValue(t *testing.T) {
	for path, want := range map[string]string{"id": "a", "id.1": "b", "n": "1"} {
		key := event.Selectors{{Path: path}}.Key(http.Header{"Content-Type": {urlencoded}}, []byte("id=a&n=1&id=b"))
		if key != want {
			t.Errorf("%s gave %q; want %q", path, key, want)
		}
	}
	if id := event.BodyOf("application/json", []byte(`{"id":["a"]}`)).ID("id"); id != "" {
		t.Errorf("a list in JSON gave the id %q", id)
	}
}

func TestBothKindsOfFormGiveTheValuesThatWereSent(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	texts := []string{"a", "b", "a[]", "é", "x y", "1;2", "50%", "a&b=c", `"`, "--", "{}"}
	for range 200 {
		sent := url.Values{}
		var parts bytes.Buffer
		writer := multipart.NewWriter(&parts)
		for range 1 + random.IntN(6) {
			name, value := texts[random.IntN(len(texts))], strings.Repeat(texts[random.IntN(len(texts))]+"\r\n", random.IntN(3))
			sent.Add(name, value)
			_ = writer.WriteField(name, value)
		}
		_ = writer.Close()

		fields := event.Fields(urlencoded, []byte(sent.Encode()))
		got := url.Values{}
		for name, values := range fields.Get("@this").Map() {
			for _, value := range values.Array() {
				got.Add(name, value.Str)
			}
			if values.IsArray() != (len(sent[name]) > 1) {
				t.Fatalf("%v gave %s", sent, fields)
			}
		}
		other := event.Fields(writer.FormDataContentType(), parts.Bytes())
		if !json.Valid(fields) || !reflect.DeepEqual(got, sent) || !bytes.Equal(fields, other) {
			t.Fatalf("%v gave %s, and as multipart %s", sent, fields, other)
		}
	}
}

func TestMatchTakesAnySpellingOfANumberAndAnyValueOfARepeatedField(t *testing.T) {
	const numbers = `{"price":19.90,"id":9007199254740993,"text":"19.90","list":["a"]}`
	for _, test := range []struct {
		data, path, value string
		want              bool
	}{
		{numbers, "price", "19.90", true},
		{numbers, "price", "19.9", true},
		{numbers, "price", "19", false},
		{numbers, "id", "9007199254740993", true},
		{numbers, "id", "9007199254740992", false},
		{numbers, "text", "19.9", false},
		{numbers, "list", "a", false},
		{numbers, "absent", "null", true},
		{"to=a&to=b", "to", "a", true},
		{"to=a&to=b", "to", "b", true},
		{"to=a&to=b", "to", "c", false},
	} {
		if got := event.BodyOf(urlencoded, []byte(test.data)).Has(test.path, test.value); got != test.want {
			t.Errorf("%+v gave %v", test, got)
		}
	}
}
