package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// A storageService is SeaweedFS behind a proxy that has the habits of a hosted service.
type storageService struct {
	regions         []string // It refuses a request that is signed for any other.
	basePath        string
	bucketInHost    bool
	refusesInKeys   string
	refusesChecksum bool // It takes no x-amz-checksum-* header.

	// A setting of the recipe, and what the error must say when it is left out.
	without string
	says    []string

	s3 *testbed.S3Server
}

var storageServices = map[string]storageService{
	"r2": {
		regions: []string{"auto", "us-east-1"},
		without: "region: auto, ", says: []string{"400 InvalidRegionName", "us-west-1", "from AWS_REGION"},
	},
	"supabase": {
		regions: []string{"eu-west-2"}, basePath: "/storage/v1/s3", refusesInKeys: "%~",
		without: "/storage/v1/s3", says: []string{"404 NoSuchRoute"},
	},
	"tigris": {
		regions: []string{"auto"}, bucketInHost: true,
		without: "path_style: false, ", says: []string{"403 PathStyleRefused", "path_style: false"},
	},
	"b2": {
		regions: []string{"us-west-004"}, refusesChecksum: true,
		without: "region: us-west-004, ", says: []string{"us-west-1", "from AWS_REGION"},
	},
}

func TestManualsStorageRecipesSaveAndLink(t *testing.T) {
	if testing.Short() {
		t.Skip("SeaweedFS takes 15 s to start")
	}
	t.Parallel()
	manual, err := os.ReadFile(rig.RepoPath("docs/save.md"))
	if err != nil {
		t.Fatal(err)
	}
	s3 := testbed.S3(t)
	t.Run("removal outlasts an outage and a crash", func(t *testing.T) { removalOutlastsAnOutageAndACrash(t, s3) })
	for name, service := range storageServices {
		t.Run(name, func(t *testing.T) {
			recipe := regexp.MustCompile(`(?s)\n  ` + name + `:\n.*?- save: \{(.*?)\}\n`).FindSubmatch(manual)
			if recipe == nil {
				t.Fatal("the manual has no recipe")
			}
			service.s3 = s3
			proxy := httptest.NewServer(service)
			defer proxy.Close()

			// The file is large enough to go up in parts.
			file := rig.Picture + strings.Repeat(name, (9<<20)/len(name))
			site, _ := saveToService(t, proxy, string(recipe[1]), "job_"+name, file)
			rig.Eventually(t, "the link", func() bool { return strings.HasSuffix(site.Read("envelope.json"), "\n") })
			link := savedFiles(t, site)[0].URL
			if got := getThrough(t, proxy, link); got != file {
				t.Errorf("%s gave %.200q", link, got)
			}

			wrong := strings.Replace(string(recipe[1]), service.without, "", 1)
			_, server := saveToService(t, proxy, wrong, "wrong_"+name, rig.Picture)
			for _, words := range service.says {
				server.AwaitLog(words)
			}
		})
	}
}

// saveToService sends one job to a server whose recipe points at the proxy, on a
// machine whose AWS_REGION is meant for something else.
func saveToService(t *testing.T, proxy *httptest.Server, recipe, job, file string) (*rig.Site, *rig.Server) {
	endpoint := strings.Replace(proxy.URL, "127.0.0.1", "localhost", 1)
	recipe = regexp.MustCompile(`https://[^/"]+`).ReplaceAllString(recipe, endpoint)
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", saveThenRecord("job.completed", recipe))
	site.Env["AWS_ACCESS_KEY_ID"] = testbed.S3AccessKey
	site.Env["AWS_SECRET_ACCESS_KEY"] = testbed.S3SecretKey
	site.Env["AWS_REGION"] = "us-west-1"
	site.Env["HTTP_PROXY"] = proxy.URL // So media.localhost needs no look-up.
	server := site.Serve()

	media := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, file) }))
	t.Cleanup(media.Close)
	server.Deliver("/", fmt.Sprintf(`{"event":"job.completed","job_id":%q,"payload":{"artifacts":[{"id":"a","url":%q}]}}`, job, media.URL))
	return site, server
}

func getThrough(t *testing.T, proxy *httptest.Server, link string) string {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", proxy.Listener.Addr().String())
		},
	}}
	resp, err := client.Get(link)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func (s storageService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Refused.</Message></Error>", code)
	}
	path, hasBasePath := strings.CutPrefix(r.URL.Path, s.basePath)
	inHost := strings.HasPrefix(r.Host, s.s3.Bucket+".")
	if inHost {
		path = "/" + s.s3.Bucket + path
	}
	region, isSigned := checkSignatureV4(r)
	switch {
	case !hasBasePath:
		refuse(http.StatusNotFound, "NoSuchRoute")
	case inHost != s.bucketInHost:
		refuse(http.StatusForbidden, "PathStyleRefused")
	case !slices.Contains(s.regions, region):
		refuse(http.StatusBadRequest, "InvalidRegionName")
	case !isSigned:
		refuse(http.StatusForbidden, "SignatureDoesNotMatch")
	case strings.ContainsAny(path, s.refusesInKeys):
		refuse(http.StatusBadRequest, "InvalidKey")
	case s.refusesChecksum && strings.Contains(fmt.Sprint(r.Header), "X-Amz-Checksum"):
		refuse(http.StatusBadRequest, "InvalidArgument")
	default:
		s.passOn(w, r, path, body)
	}
}

// passOn sends a request to SeaweedFS, addressed and signed as that expects.
func (s storageService) passOn(w http.ResponseWriter, r *http.Request, path string, body []byte) {
	query := r.URL.Query()
	if query.Has("X-Amz-Signature") {
		query = nil
	}
	target := s.s3.Endpoint + s3utils.EncodePath(path) + "?" + s3utils.QueryEncode(query)
	req, _ := http.NewRequestWithContext(r.Context(), r.Method, target, bytes.NewReader(body))
	req.Header = r.Header.Clone()
	req.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
	resp, err := rig.Client.Do(signer.SignV4(*req, s.s3.AccessKey, s.s3.SecretKey, "", "us-east-1"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body)
}

var authorizationV4 = regexp.MustCompile(`Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)`)

// checkSignatureV4 verifies a request as it came, with the whole of its host and path.
// It does not use the library that signed it.
func checkSignatureV4(r *http.Request) (region string, ok bool) {
	query := r.URL.Query()
	credential, signedHeaders, signature := query.Get("X-Amz-Credential"), query.Get("X-Amz-SignedHeaders"), query.Get("X-Amz-Signature")
	if parts := authorizationV4.FindStringSubmatch(r.Header.Get("Authorization")); parts != nil {
		credential, signedHeaders, signature = parts[1], parts[2], parts[3]
	}
	query.Del("X-Amz-Signature")
	scope := strings.Split(credential, "/")[1:]
	if len(scope) != 4 {
		return "", false
	}

	var headers strings.Builder
	for name := range strings.SplitSeq(signedHeaders, ";") {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&headers, "%s:%s\n", name, value)
	}
	canonical := strings.Join([]string{
		r.Method, r.URL.EscapedPath(), strings.ReplaceAll(query.Encode(), "+", "%20"), headers.String(), signedHeaders,
		cmp.Or(r.Header.Get("X-Amz-Content-Sha256"), "UNSIGNED-PAYLOAD"),
	}, "\n")
	date := cmp.Or(r.Header.Get("X-Amz-Date"), query.Get("X-Amz-Date"))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), sha256.Sum256([]byte(canonical)))

	key := []byte("AWS4" + testbed.S3SecretKey)
	for _, text := range append(slices.Clone(scope), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return scope[1], fmt.Sprintf("%x", key) == signature
}
