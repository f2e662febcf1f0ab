"""A Beam file system, `bucket://`, that keeps its objects on the local disk."""

from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem

PREFIX = "bucket://"


def local(path):
    return path.removeprefix(PREFIX)


class Bucket(LocalFileSystem):
    @classmethod
    def scheme(cls):
        return "bucket"

    def split(self, path):
        return path.rsplit("/", 1)

    def _url_dirname(self, path):
        return self.split(path)[0]

    def _list(self, prefix):
        for file in super()._list(local(prefix)):
            yield FileMetadata(PREFIX + file.path, file.size_in_bytes, file.last_updated_in_seconds)

    def open(self, path, *arguments, **options):
        return super().open(local(path), *arguments, **options)

    def create(self, path, *arguments, **options):
        return super().create(local(path), *arguments, **options)

    def rename(self, sources, targets):
        super().rename([*map(local, sources)], [*map(local, targets)])

    def delete(self, paths):
        LocalFileSystem(None).delete([*map(local, paths)])
