package save

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
)

// maxPresigned is a limit of S3.
const maxPresigned = 7 * 24 * time.Hour

// adviseURL says how a bucket's links come to be Hookonce's own.
const adviseURL = "set url at the top of the configuration (in Go, a LinkServer), and Hookonce will serve the links"

var errNoLastingKeys = errors.New("a presigned link would end with the keys that sign it, so it needs " +
	"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY with no session token; or " + adviseURL)

// link returns the URL that a customer gets for an object, if Hookonce serves no links.
func (b *bucket) link(ctx context.Context, name string, from time.Time, lasts time.Duration) (string, error) {
	// The machine's role is not asked, since its keys are temporary.
	sources := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	keys, err := credentials.NewChainCredentials(sources).GetWithContext(nil)
	if err != nil || keys.SecretAccessKey == "" || keys.SessionToken != "" {
		return "", errNoLastingKeys
	}
	return b.presign(ctx, name, from, min(lasts, maxPresigned), url.Values{})
}

// redirect returns the short-lived URL that one of Hookonce's own links leads to.
func (b *bucket) redirect(ctx context.Context, name string, lasts time.Duration, disposition string) (string, error) {
	query := url.Values{}
	if disposition != "" {
		query.Set("response-content-disposition", disposition)
	}
	return b.presign(ctx, name, time.Now(), lasts, query)
}

// presign makes a URL by AWS Signature Version 4. The library can only sign as of now, and
// knows no endpoint with a path, so it gives no more than the address and the key.
func (b *bucket) presign(
	ctx context.Context, name string, from time.Time, lasts time.Duration, query url.Values,
) (string, error) {
	link, err := b.s3.PresignedGetObject(ctx, b.name, b.key(name), time.Minute, nil)
	if err != nil {
		return "", b.explain(err)
	}
	keys, err := b.s3.GetCreds()
	if err != nil {
		return "", err
	}
	scope := signedRegion.FindStringSubmatch(link.Query().Get("X-Amz-Credential"))
	if scope == nil {
		return "", errors.New("there are no keys to sign it with")
	}
	region := scope[1]
	b.s3.addBasePath(link)

	const algorithm = "AWS4-HMAC-SHA256"
	from = from.UTC()
	date := from.Format("20060102T150405Z")
	credential := signer.GetCredential(keys.AccessKeyID, region, from, signer.ServiceTypeS3)
	query.Set("X-Amz-Algorithm", algorithm)
	query.Set("X-Amz-Credential", credential)
	query.Set("X-Amz-Date", date)
	query.Set("X-Amz-Expires", strconv.Itoa(int(lasts/time.Second)))
	query.Set("X-Amz-SignedHeaders", "host")
	if keys.SessionToken != "" {
		query.Set("X-Amz-Security-Token", keys.SessionToken)
	}
	link.RawQuery = s3utils.QueryEncode(query)

	request := strings.Join([]string{
		http.MethodGet, link.RawPath, link.RawQuery, "host:" + link.Host, "", "host", "UNSIGNED-PAYLOAD",
	}, "\n")
	toSign := fmt.Sprintf("%s\n%s\n%s\n%x",
		algorithm, date, strings.TrimPrefix(credential, keys.AccessKeyID+"/"), sha256.Sum256([]byte(request)))
	link.RawQuery += "&X-Amz-Signature=" + signer.PostPresignSignatureV4(toSign, from, keys.SecretAccessKey, region)
	return link.String(), nil
}
