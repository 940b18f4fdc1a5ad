/*
 * Include this in any one source file, and gdb loads mlpeek along with the program.
 * It only adds a note to the .debug_gdb_scripts section: there is nothing to link.
 */
#ifndef MLPEEK_AUTOLOAD_H
#define MLPEEK_AUTOLOAD_H

#ifdef __ELF__
/* "aMSR" keeps the note through `strip` and --gc-sections. The 1 means "a Python file". */
__asm__(".pushsection .debug_gdb_scripts, \"aMSR\", %progbits, 1\n"
        ".byte 1\n"
        ".asciz \"mlpeek-gdb.py\"\n"
        ".popsection\n");
#endif

#endif
