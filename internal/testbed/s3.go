package testbed

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The keys of every [S3Server]. They are fixed, so that a TestMain can put them in
// the environment for tests that run in parallel.
const (
	S3AccessKey = "testbed"
	S3SecretKey = "testbed-secret-key"
)

// An S3Server is SeaweedFS with one empty bucket.
type S3Server struct {
	Endpoint             string // Such as http://127.0.0.1:40123.
	Bucket               string
	AccessKey, SecretKey string
	// Client is for looking at what a test has stored.
	Client *minio.Client
}

// Env returns the keys as NAME=value. Without them, a client's search for
// credentials would end at the cloud's metadata address.
func (s *S3Server) Env() []string {
	return []string{"AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey}
}

// S3 starts SeaweedFS, which can mean 15 s of waiting: call it from a parallel test,
// and share the server. If weed is not on PATH, it skips the test, or fails it when
// CI=true.
func S3(t testing.TB) *S3Server {
	t.Helper()
	SkipIfShort(t, "it starts SeaweedFS")
	weed := Program(t, "weed")
	for range 3 {
		if s := startS3(t, weed); s != nil {
			return s
		}
	}
	t.Fatal("SeaweedFS does not start")
	return nil
}

func startS3(t testing.TB, weed string) *S3Server {
	t.Helper()
	dir := shortTempDir(t)
	ports := FreePorts(t, 8)
	address := "127.0.0.1:" + ports[0]
	client, err := minio.New(address, &minio.Options{
		Creds: credentials.NewStaticV4(S3AccessKey, S3SecretKey, ""), Region: "us-east-1", MaxRetries: 1,
		Transport: &http.Transport{},
	})
	if err != nil {
		t.Fatal(err)
	}
	s := &S3Server{
		Endpoint:  "http://" + address,
		Bucket:    "media",
		AccessKey: S3AccessKey,
		SecretKey: S3SecretKey,
		Client:    client,
	}

	cmd := exec.Command(weed, "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=100",
		"-s3", "-s3.port.iceberg=0",
		"-s3.localSocket="+filepath.Join(dir, "s3.sock"), "-filer.localSocket="+filepath.Join(dir, "filer.sock"))
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		cmd.Args = append(cmd.Args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
		// No flag moves this socket, and a killed server leaves it behind.
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + ports[2*i+1] + ".sock") })
	}
	cmd.Dir = dir
	// Keep SeaweedFS from reading settings in the user's own environment and home.
	cmd.Env = append(s.Env(), "HOME="+dir, "TMPDIR="+dir)

	if !start(t, cmd).await(t, func() error { return s.Prepare(t.Context()) }) {
		return nil
	}
	return s
}

// Prepare makes the bucket and writes to it, because the server answers before it can store anything.
func (s *S3Server) Prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if exists, _ := s.Client.BucketExists(ctx, s.Bucket); !exists {
		if err := s.Client.MakeBucket(ctx, s.Bucket, minio.MakeBucketOptions{}); err != nil {
			return err
		}
	}
	// SeaweedFS 4.18 holds up its second write until it is 15 s old.
	for range 2 {
		_, err := s.Client.PutObject(ctx, s.Bucket, "probe", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		if err != nil {
			return err
		}
	}
	return s.Client.RemoveObject(ctx, s.Bucket, "probe", minio.RemoveObjectOptions{})
}
