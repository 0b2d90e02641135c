package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// checksumKey is the metadata that spares a later attempt from reading an object back.
	checksumKey = "Sha256"
	// markKey is the metadata that holds an object's mark.
	markKey = "Artifact"

	// maxKey is a limit of S3.
	maxKey = 1024
)

// A bucket is a prefix in an S3-compatible bucket.
type bucket struct {
	s3           *s3Client
	name, prefix string
	region       string
	// refusesConditions is set once the service has said that it does not know If-None-Match.
	refusesConditions atomic.Bool
}

// newBucket takes what follows "s3://".
func newBucket(to string, c Config) (*bucket, error) {
	var errs []error
	name, prefix, _ := strings.Cut(to, "/")
	prefix = strings.Trim(prefix, "/")
	switch {
	case strings.Contains(to, "?") && strings.Contains(to, "="):
		errs = append(errs, setting.Errorf("to", "takes no parameters; endpoint and region are settings of their own"))
	case s3utils.CheckValidBucketName(name) != nil, strings.Contains(name, ":"):
		errs = append(errs, setting.Errorf("to",
			"s3:// must be followed by a bucket's name: 3 to 63 letters, digits, '-' or '.'"))
	case prefix != "" && !validName(prefix):
		errs = append(errs, setting.Errorf("to", "the prefix "+nameRule))
	}
	if c.MaxSize > maxObject {
		errs = append(errs, setting.Errorf("max_size", "cannot be over %d GiB for a bucket", maxObject>>30))
	}
	if c.Link > 0 && c.LinkServer == nil {
		errs = append(errs, checkPresigned(c))
	}
	s3, err := newS3Client(name, c)
	b := &bucket{s3: s3, name: name, prefix: prefix, region: cmp.Or(c.Region, os.Getenv("AWS_REGION"))}
	return b, errors.Join(append(errs, err)...)
}

// checkPresigned returns the setting that presigned links cannot go with, if there is one.
func checkPresigned(c Config) error {
	switch {
	case c.Link > maxPresigned:
		return setting.Errorf("link", "cannot be over 7d, which is the limit of S3; or %s", adviseURL)
	case c.Overwrite:
		return setting.Errorf("overwrite", "would make an earlier job's presigned link open the later file; %s", adviseURL)
	case os.Getenv("AWS_SESSION_TOKEN") != "":
		return setting.Errorf("link", "%w", errNoLastingKeys)
	}
	return nil
}

func (b *bucket) describe() files.Destination {
	return files.Destination{
		Location:  strings.TrimSuffix(b.location(""), "/"),
		Endpoint:  b.s3.endpoint,
		Region:    b.region,
		PathStyle: b.s3.pathStyle,
	}
}

func (*bucket) prepare() (volume string, err error) { return "", nil }

func (*bucket) checkVolume(string) error { return nil }

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

func (b *bucket) location(name string) string { return "s3://" + b.name + "/" + b.key(name) }

func (b *bucket) stat(ctx context.Context, name string) (*stored, error) {
	key := b.key(name)
	if len(key) > maxKey {
		return nil, retry.Refused(fmt.Errorf("the key is over the %d bytes that S3 allows; shorten name", maxKey))
	}
	info, err := b.s3.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case status == http.StatusNotFound:
		return nil, nil
	case status == http.StatusForbidden:
		return nil, errMayBeMissing
	case status == http.StatusBadRequest:
		return nil, b.explain(b.askWhy(ctx, key, err))
	case err != nil:
		return nil, b.explain(err)
	}

	found := &stored{size: info.Size, modified: info.LastModified, mark: info.UserMetadata[markKey]}
	if sum := info.UserMetadata[checksumKey]; hexSHA256.MatchString(sum) {
		found.known = &content{size: info.Size, sha256: sum, storedType: info.ContentType}
	}
	found.read = func(ctx context.Context) (content, error) {
		object, _, _, err := b.s3.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
		if err != nil {
			return content{}, b.explain(err)
		}
		defer object.Close()
		return measure(ctx, object)
	}
	return found, nil
}

func (b *bucket) open(ctx context.Context, name string) (io.ReadSeekCloser, *stored, error) {
	found, err := b.stat(ctx, name)
	if found == nil {
		return nil, nil, cmp.Or(err, fs.ErrNotExist)
	}
	// This asks nothing of the service before the first read or seek.
	object, err := b.s3.Client.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
	return object, found, b.explain(err)
}

func (b *bucket) remove(ctx context.Context, name string) error {
	return b.explain(b.s3.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{}))
}

// askWhy repeats a refused HEAD as a GET, because only an answer with a body has
// the service's code in it.
func (b *bucket) askWhy(ctx context.Context, key string, headErr error) error {
	object, _, _, err := b.s3.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	_ = object.Close()
	return headErr
}

// explain gives a service's refusal its own code, and names the settings that may be
// the cause. It returns any other error as it is.
func (b *bucket) explain(err error) error {
	refusal, isRefusal := errors.AsType[minio.ErrorResponse](err)
	if !isRefusal {
		return err
	}
	code := strings.TrimPrefix(refusal.Code, fmt.Sprint(refusal.StatusCode, " "))
	err = fmt.Errorf("the service answered %d %s: %w", refusal.StatusCode, code, err)

	switch refusal.Code {
	case "EntityTooLarge", "KeyTooLongError", "InvalidKey", "InvalidObjectName", "InvalidMimeType":
		return retry.Refused(err)
	case "InvalidAccessKeyId":
		return fmt.Errorf("%w (check AWS_ACCESS_KEY_ID)", err)
	case "SignatureDoesNotMatch":
		return fmt.Errorf("%w (check AWS_SECRET_ACCESS_KEY; %s)", err, b.s3.settings)
	case "AccessDenied":
		return fmt.Errorf("%w (%s; if those are right, check that AWS_ACCESS_KEY_ID may write there)", err, b.s3.settings)
	}
	switch {
	case refusal.StatusCode == http.StatusRequestEntityTooLarge:
		return retry.Refused(err)
	case refusal.StatusCode < http.StatusInternalServerError:
		return fmt.Errorf("%w (%s)", err, b.s3.settings)
	}
	return err
}
