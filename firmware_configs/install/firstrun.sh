#!/bin/sh
# Runs once, because cmdline.txt names it, and then removes itself.
rm -f /boot/firmware/firstrun.sh
sed -i 's| systemd\.run[^ ]*||g; s| systemd\.unit=kernel-command-line\.target||' /boot/firmware/cmdline.txt
exit 0
