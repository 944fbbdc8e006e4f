if status is-login
    set -gx MODULEPATH /etc/modulefiles
    source /usr/share/lmod/lmod/init/fish
end
