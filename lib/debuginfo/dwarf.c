#include "debuginfo/dwarf.h"

#include "internal.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef DW_LIBDWARF_VERSION_MAJOR
#define INIT_PATH(path, found, size, group, debug, error) \
    dwarf_init_path(path, found, size, group, NULL, NULL, debug, error)
#define FINISH(dwarf) dwarf_finish((dwarf)->debug)
#else
#define INIT_PATH(path, found, size, group, debug, error) \
    dwarf_init_path(path, found, size, DW_DLC_READ, group, NULL, NULL, debug, NULL, 0, NULL, error)
#define FINISH(dwarf) dwarf_finish((dwarf)->debug, &(dwarf)->error)
#endif

#define IN_DEBUG_TYPES (UINT64_C(1) << 63)

struct mlpeek_error mlpeek_open_regular(const char *path, int *fd)
{
    /* Merely opening a device can act on it. */
    struct stat status;
    if (stat(path, &status) != 0)
        return FAILURE(MLPEEK_SYSTEM, errno);
    if (!S_ISREG(status.st_mode))
        return FAILURE(MLPEEK_INVALID, 0);
    *fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return *fd < 0 ? FAILURE(MLPEEK_SYSTEM, errno) : SUCCESS;
}

struct mlpeek_error mlpeek_dwarf_open(const char *path, enum mlpeek_dwarf_choice choice,
                                      struct mlpeek_dwarf *dwarf)
{
    *dwarf = (struct mlpeek_dwarf){0};
    int fd;
    RETURN_IF_FAILED(mlpeek_open_regular(path, &fd));
    char magic[SELFMAG];
    bool is_elf = read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(fd);
    if (!is_elf)
        return FAILURE(MLPEEK_INVALID, 0);

    /* Given room for a second path, libdwarf follows the debug link. */
    char linked[PATH_MAX];
    bool follows = choice == MLPEEK_DWARF_LINKED;
    unsigned group = choice == MLPEEK_DWARF_SPLIT ? DW_GROUPNUMBER_DWO : DW_GROUPNUMBER_ANY;
    int result = INIT_PATH(path, follows ? linked : NULL, follows ? sizeof linked : 0, group,
                           &dwarf->debug, &dwarf->error);
    if (result == DW_DLV_ERROR)
        dwarf_dealloc_error(NULL, dwarf->error);
    if (result != DW_DLV_OK)
        *dwarf = (struct mlpeek_dwarf){0};
    return result == DW_DLV_ERROR ? FAILURE(MLPEEK_INVALID, 0) : SUCCESS;
}

void mlpeek_dwarf_close(struct mlpeek_dwarf *dwarf)
{
    if (dwarf->debug)
        FINISH(dwarf);
    dwarf->debug = NULL;
}

bool mlpeek_dwarf_ok(struct mlpeek_dwarf *dwarf, int result)
{
    if (result == DW_DLV_ERROR) {
        dwarf->damaged = true;
        dwarf_dealloc_error(dwarf->debug, dwarf->error);
        dwarf->error = NULL;
    }
    return result == DW_DLV_OK;
}

Dwarf_Die mlpeek_dwarf_next_unit(struct mlpeek_dwarf *dwarf)
{
    while (dwarf->debug) {
        Dwarf_Bool is_info = !dwarf->past_info;
        Dwarf_Unsigned next;
        Dwarf_Die root;
        if (!DWARF_CALL(dwarf, dwarf_next_cu_header_d, dwarf->debug, is_info, NULL,
                        &dwarf->unit.version, &dwarf->unit.abbreviations, NULL, NULL, NULL,
                        &dwarf->unit.signature, NULL, &next, &dwarf->unit.type)) {
            dwarf->past_info = is_info;
            if (!is_info)
                break;
        } else if (DWARF_CALL(dwarf, dwarf_siblingof_b, dwarf->debug, NULL, is_info, &root)) {
            return root;
        }
    }
    return NULL;
}

Dwarf_Die mlpeek_die_child(struct mlpeek_dwarf *dwarf, Dwarf_Die parent)
{
    Dwarf_Die child;
    return DWARF_CALL(dwarf, dwarf_child, parent, &child) ? child : NULL;
}

Dwarf_Die mlpeek_die_next(struct mlpeek_dwarf *dwarf, Dwarf_Die die)
{
    Dwarf_Die next;
    if (!DWARF_CALL(dwarf, dwarf_siblingof_b, dwarf->debug, die, dwarf_get_die_infotypes_flag(die),
                    &next))
        next = NULL;
    /* A corrupt DW_AT_sibling could otherwise lead round in a circle. */
    if (next && mlpeek_die_key(dwarf, next) <= mlpeek_die_key(dwarf, die)) {
        dwarf->damaged = true;
        dwarf_dealloc_die(next);
        next = NULL;
    }
    dwarf_dealloc_die(die);
    return next;
}

uint64_t mlpeek_die_key(struct mlpeek_dwarf *dwarf, Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    DWARF_CALL(dwarf, dwarf_dieoffset, die, &offset);
    return dwarf_get_die_infotypes_flag(die) ? offset : offset | IN_DEBUG_TYPES;
}

Dwarf_Die mlpeek_die_at(struct mlpeek_dwarf *dwarf, uint64_t key)
{
    Dwarf_Die die;
    bool is_info = !(key & IN_DEBUG_TYPES);
    return DWARF_CALL(dwarf, dwarf_offdie_b, dwarf->debug, key & ~IN_DEBUG_TYPES, is_info, &die)
               ? die
               : NULL;
}

/* The attribute's form, or 0. Unless that is 0, the caller frees `found`. */
static Dwarf_Half find_attribute(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute,
                                 Dwarf_Attribute *found)
{
    Dwarf_Half form = 0;
    if (DWARF_CALL(dwarf, dwarf_attr, die, attribute, found) &&
        !(DWARF_CALL(dwarf, dwarf_whatform, *found, &form) && form))
        dwarf_dealloc_attribute(*found);
    return form;
}

static bool is_in_supplementary_file(Dwarf_Half form)
{
    return form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8 ||
           form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup;
}

Dwarf_Die mlpeek_die_follow(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute)
{
    Dwarf_Attribute found;
    Dwarf_Half form = find_attribute(dwarf, die, attribute, &found);
    if (!form)
        return NULL;
    Dwarf_Die target = NULL;
    Dwarf_Off offset;
    if (form == DW_FORM_ref_sig8) {
        Dwarf_Sig8 signature;
        Dwarf_Bool is_info;
        if (!DWARF_CALL(dwarf, dwarf_formsig8, found, &signature) ||
            !DWARF_CALL(dwarf, dwarf_find_die_given_sig8, dwarf->debug, &signature, &target,
                        &is_info))
            target = NULL;
    } else if (!is_in_supplementary_file(form) &&
               DWARF_CALL(dwarf, dwarf_global_formref, found, &offset)) {
        bool is_info = form == DW_FORM_ref_addr || dwarf_get_die_infotypes_flag(die);
        target = mlpeek_die_at(dwarf, is_info ? offset : offset | IN_DEBUG_TYPES);
    }
    dwarf_dealloc_attribute(found);
    return target;
}

Dwarf_Half mlpeek_die_tag(struct mlpeek_dwarf *dwarf, Dwarf_Die die)
{
    Dwarf_Half tag;
    return DWARF_CALL(dwarf, dwarf_tag, die, &tag) ? tag : 0;
}

bool mlpeek_die_has(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute)
{
    Dwarf_Bool has;
    return DWARF_CALL(dwarf, dwarf_hasattr, die, attribute, &has) && has;
}

bool mlpeek_die_flag(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute)
{
    Dwarf_Attribute found;
    Dwarf_Bool flag;
    if (!find_attribute(dwarf, die, attribute, &found))
        return false;
    bool is_set = DWARF_CALL(dwarf, dwarf_formflag, found, &flag) && flag;
    dwarf_dealloc_attribute(found);
    return is_set;
}

static char *supplementary_string(struct mlpeek_dwarf *dwarf, Dwarf_Attribute attribute)
{
    struct mlpeek_dwarf *other = dwarf->supplement;
    Dwarf_Off offset;
    Dwarf_Signed length;
    char *text;
    bool is_found = other && other->debug &&
                    DWARF_CALL(dwarf, dwarf_global_formref, attribute, &offset) &&
                    DWARF_CALL(other, dwarf_get_str, other->debug, offset, &text, &length);
    return is_found ? text : NULL;
}

const char *mlpeek_die_string(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute)
{
    Dwarf_Attribute found;
    Dwarf_Half form = find_attribute(dwarf, die, attribute, &found);
    if (!form)
        return NULL;
    char *text;
    if (is_in_supplementary_file(form))
        text = supplementary_string(dwarf, found);
    else if (!DWARF_CALL(dwarf, dwarf_formstring, found, &text))
        text = NULL;
    dwarf_dealloc_attribute(found);
    return text;
}

const char *mlpeek_die_name(struct mlpeek_dwarf *dwarf, Dwarf_Die die)
{
    return mlpeek_die_string(dwarf, die, DW_AT_name);
}

static bool read_constant(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute,
                          bool is_signed, uint64_t *value)
{
    Dwarf_Attribute found;
    Dwarf_Half form = find_attribute(dwarf, die, attribute, &found);
    if (!form)
        return false;
    bool is_fixed = form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
                    form == DW_FORM_data8;
    bool is_read = false;
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const || (is_fixed && is_signed)) {
        Dwarf_Signed number;
        is_read = DWARF_CALL(dwarf, dwarf_formsdata, found, &number);
        if (is_read)
            *value = (uint64_t)number;
    } else if (form == DW_FORM_udata || is_fixed) {
        Dwarf_Unsigned number;
        is_read = DWARF_CALL(dwarf, dwarf_formudata, found, &number);
        if (is_read)
            *value = number;
    }
    dwarf_dealloc_attribute(found);
    return is_read;
}

bool mlpeek_die_unsigned(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute,
                         uint64_t *value)
{
    return read_constant(dwarf, die, attribute, false, value);
}

bool mlpeek_die_signed(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute,
                       int64_t *value)
{
    return read_constant(dwarf, die, attribute, true, (uint64_t *)value);
}
