package save

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// checksumKey is the metadata that spares a later attempt from reading an object back.
	checksumKey = "Sha256"
	// markKey is the metadata that holds an object's mark.
	markKey = "Artifact"

	// maxKey and maxPresigned are limits of S3.
	maxKey       = 1024
	maxPresigned = 7 * 24 * time.Hour
)

// A bucket is a prefix in an S3-compatible bucket.
type bucket struct {
	s3           *s3Client
	name, prefix string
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
	if c.Link > maxPresigned {
		errs = append(errs, setting.Errorf("link", "cannot be over 7d for a bucket, which is the limit of S3"))
	}
	s3, err := newS3Client(name, c)
	return &bucket{s3: s3, name: name, prefix: prefix}, errors.Join(append(errs, err)...)
}

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

func (b *bucket) location(name string) string { return "s3://" + b.name + "/" + b.key(name) }

func (b *bucket) link(ctx context.Context, name string, lasts time.Duration) (string, error) {
	link, err := b.s3.presign(ctx, b.name, b.key(name), lasts)
	return link, b.explain(err)
}

func (b *bucket) find(ctx context.Context, t target) (*content, error) {
	key := b.key(t.name)
	if len(key) > maxKey {
		return nil, retry.Refused(fmt.Errorf("the key is over the %d bytes that S3 allows; shorten name", maxKey))
	}
	info, err := b.s3.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case status == http.StatusNotFound:
		return nil, nil
	case status == http.StatusForbidden:
		return nil, nil // S3 answers so for a missing object, if the keys may not list the bucket.
	case status == http.StatusBadRequest:
		return nil, b.explain(b.askWhy(ctx, key, err))
	case err != nil:
		return nil, b.explain(err)
	}

	mark := info.UserMetadata[markKey]
	if !t.mayOwn(mark) {
		return nil, nil
	}
	sum := info.UserMetadata[checksumKey]
	if hexSHA256.MatchString(sum) && (mark != "" || t.SHA256 != "") {
		return &content{size: info.Size, sha256: sum, storedType: info.ContentType}, nil
	}
	object, _, _, err := b.s3.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, b.explain(err)
	}
	defer object.Close()
	return measure(ctx, object)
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

func (b *bucket) put(ctx context.Context, t target, d *download) error {
	return b.explain(b.upload(ctx, b.key(t.name), t.mark, d))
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
