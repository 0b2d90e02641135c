package save

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/setting"
)

// An s3Client talks to one S3-compatible service. Its endpoint is the user's own
// choice, so it may be at any address.
//
// The library knows no endpoint with a path, such as Supabase's /storage/v1/s3. So
// the client puts that path before each request's own, and signs the request again.
type s3Client struct {
	*minio.Core
	basePath string
	// endpoint and pathStyle are the settings in effect, with their defaults.
	endpoint  string
	pathStyle bool
	next      http.RoundTripper
	// settings says how requests are addressed and signed, for errors.
	settings string
}

var plainRegion = regexp.MustCompile(`^[\w-]*$`)

func newS3Client(bucket string, c Config) (*s3Client, error) {
	var errRegion error
	if !plainRegion.MatchString(c.Region) {
		errRegion = setting.Errorf("region", "must be a name such as eu-west-1, or auto")
	}
	endpoint, err := parseEndpoint(bucket, c)
	if err := errors.Join(errRegion, err); err != nil {
		return nil, err
	}

	lookup := minio.BucketLookupPath
	if isInHostName(bucket, endpoint, c.PathStyle) {
		lookup = minio.BucketLookupDNS
	}
	client := &s3Client{
		endpoint:  strings.TrimRight(endpoint.String(), "/"),
		pathStyle: lookup == minio.BucketLookupPath,
		basePath:  strings.TrimRight(endpoint.Path, "/"),
		next:      httpclient.StallGuard{Next: httpclient.NewPool(newTransport), Limit: c.Stall},
		settings:  describeSettings(c.Region, lookup),
	}
	client.Core, err = minio.NewCore(endpoint.Host, &minio.Options{
		Secure:       endpoint.Scheme == "https",
		Region:       cmp.Or(c.Region, os.Getenv("AWS_REGION")),
		BucketLookup: lookup,
		Creds: credentials.NewChainCredentials([]credentials.Provider{
			&credentials.EnvAWS{},
			&credentials.FileAWSCredentials{},
			&credentials.IAM{Client: &http.Client{Timeout: 5 * time.Second}},
		}),
		Transport:  client,
		MaxRetries: 3, // Enough that one lost part does not cost a whole download.
	})
	if err != nil {
		return nil, setting.Errorf("endpoint", "%w", err)
	}
	return client, nil
}

func parseEndpoint(bucket string, c Config) (*url.URL, error) {
	text := cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	endpoint, err := parseBaseURL(text)
	switch {
	case err != nil:
		return nil, setting.Errorf("endpoint", "%w", err)
	case bucket != "" && strings.HasSuffix(strings.TrimRight(endpoint.Path, "/"), "/"+bucket):
		// Cloudflare's dashboard shows it so. The files would land under the bucket's name twice.
		return nil, setting.Errorf("endpoint", "ends in the bucket's name; leave that out, as to has it")
	case isInHostName(bucket, endpoint, c.PathStyle) && net.ParseIP(endpoint.Hostname()) != nil:
		return nil, setting.Errorf("path_style", "false puts the bucket in the host name, but endpoint is an IP address")
	}
	return endpoint, nil
}

// isInHostName reports whether the bucket goes in the host name, and not in the path.
func isInHostName(bucket string, endpoint *url.URL, pathStyle *bool) bool {
	if pathStyle != nil {
		return !*pathStyle
	}
	return s3utils.IsVirtualHostSupported(*endpoint, bucket)
}

func describeSettings(region string, lookup minio.BucketLookupType) string {
	style := "the bucket is in the path, and some services need path_style: false"
	if lookup == minio.BucketLookupDNS {
		style = "the bucket is in the host name"
	}
	switch inherited := os.Getenv("AWS_REGION"); {
	case region != "":
		return fmt.Sprintf("region is %q; %s", region, style)
	case inherited != "":
		return fmt.Sprintf("region is not set, so it is %q from AWS_REGION; %s", inherited, style)
	}
	return "region is not set; " + style
}

// signedRegion finds the region in a signature's scope, which is date/region/s3/aws4_request.
var signedRegion = regexp.MustCompile(`/\d{8}/([^/]*)/s3/aws4_request`)

// RoundTrip sends one of the library's requests to the endpoint's path.
func (c *s3Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.basePath == "" {
		return c.next.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	c.addBasePath(req.URL)
	if scope := signedRegion.FindStringSubmatch(req.Header.Get("Authorization")); scope != nil {
		keys, err := c.GetCreds()
		if err != nil {
			return nil, err
		}
		req = signer.SignV4(*req, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, scope[1])
	}
	return c.next.RoundTrip(req)
}

func (c *s3Client) addBasePath(u *url.URL) {
	u.Path = c.basePath + u.Path
	u.RawPath = s3utils.EncodePath(u.Path) // The spelling that is signed.
}
