#include "image.h"

#include "libpapers/inspect/inspect.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_BYTES = 256, FLASH_START = 0x10000000, FLASH_BYTES = 16 << 20 };
enum { FLAG_NOT_FOR_FLASH = 0x1, FLAG_HAS_FAMILY = 0x2000 };
#define MAGIC_FIRST UINT32_C(0x0a324655)
#define MAGIC_SECOND UINT32_C(0x9e5d5157)
#define MAGIC_LAST UINT32_C(0x0ab16f30)
#define FAMILY_RP2040 UINT32_C(0xe48bff56)

/* Little-endian. */
struct block {
    uint32_t magic[2], flags, address, payload_bytes, number, count, family;
    uint8_t payload[476];
    uint32_t last_magic;
};

_Static_assert(sizeof(struct block) == 512, "a block is a sector of the drive");

static int find_shipped(char *path)
{
    char found[PATH_MAX];
    if (installed_find("papers/papers.uf2", NULL, found) && realpath(found, path))
        return 0;
    return fault_set(PAPERS_ECONFIG,
                     "no image came with this program: name a .uf2 file, "
                     "install papers-firmware, or run `make firmware` and install again");
}

static int read_whole(struct image *image, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fault_errno("cannot read %s", image->path);
    if (!S_ISREG(status.st_mode) || status.st_size < (off_t)sizeof(struct block))
        return fault_set(PAPERS_EINVAL, "%s is not a UF2 file", image->path);
    if (status.st_size > FLASH_BYTES / PAGE_BYTES * (off_t)sizeof(struct block))
        return fault_set(PAPERS_ELIMIT, "%s is larger than an RP2040's flash can be", image->path);
    image->length = (size_t)status.st_size;
    image->bytes = malloc(image->length);
    if (!image->bytes)
        return fault_no_memory();
    if (read(descriptor, image->bytes, image->length) != (ssize_t)image->length)
        return fault_set(PAPERS_ESYS, "cannot read all of %s", image->path);
    return 0;
}

static const char *find_flaw(const struct block *block, size_t index, size_t count)
{
    uint32_t flags = le32toh(block->flags);
    uint32_t offset = le32toh(block->address) - FLASH_START;
    if (le32toh(block->magic[0]) != MAGIC_FIRST || le32toh(block->magic[1]) != MAGIC_SECOND ||
        le32toh(block->last_magic) != MAGIC_LAST)
        return index == 0 ? "is not a UF2 file" : "is damaged";
    if (!(flags & FLAG_HAS_FAMILY) || le32toh(block->family) != FAMILY_RP2040)
        return "is not for the RP2040";
    if (le32toh(block->count) > count)
        return "is cut short";
    if (le32toh(block->count) != count || le32toh(block->number) != index ||
        le32toh(block->payload_bytes) != PAGE_BYTES)
        return "is damaged";
    if (flags & FLAG_NOT_FOR_FLASH || offset >= FLASH_BYTES || offset % PAGE_BYTES != 0)
        return "is not an image of the flash";
    return NULL;
}

/* The product's name may straddle two blocks. */
static bool names_product(const struct block *block, const struct block *next)
{
    uint8_t pages[2 * PAGE_BYTES];
    memcpy(pages, block->payload, PAGE_BYTES);
    memcpy(pages + PAGE_BYTES, next->payload, PAGE_BYTES);
    return inspect_is_firmware(pages, sizeof pages);
}

static int check_blocks(struct image *image)
{
    const struct block *blocks = (const struct block *)image->bytes;
    size_t count = image->length / sizeof *blocks;
    const char *flaw = NULL;
    for (size_t i = 0; i < count && !flaw; i++) {
        flaw = find_flaw(&blocks[i], i, count);
        image->is_papers |= i > 0 && names_product(&blocks[i - 1], &blocks[i]);
    }
    if (!flaw && image->length % sizeof *blocks != 0)
        flaw = "is damaged";
    return flaw ? fault_set(PAPERS_EINVAL, "%s %s", image->path, flaw) : 0;
}

int image_load(struct image *image, const char *path)
{
    *image = (struct image){0};
    if (path && !realpath(path, image->path))
        return fault_errno("cannot read %s", path);
    int status = path ? 0 : find_shipped(image->path);
    if (status)
        return status;
    int descriptor = open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fault_errno("cannot read %s", image->path);
    status = read_whole(image, descriptor);
    close(descriptor);
    return status ? status : check_blocks(image);
}
