# shellcheck shell=bash
# Ways to start a job, each to be followed by its size. All traffic stays on loopback.
# shellcheck disable=SC2034

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_odls_base_sigkill_timeout=0
export UCX_NET_DEVICES=lo HYDRA_IFACE=lo

mpich='mpiexec.mpich -n'
openmpi='mpiexec.openmpi --oversubscribe -n'

# Hydra takes each address for a host of its own, and the ranks may use nothing but TCP.
hosts=127.0.0.2,127.0.0.3,127.0.0.4
mpich_hosts="mpiexec.mpich -launcher fork -hosts $hosts -genv UCX_TLS tcp,self -n"
openmpi_tcp='mpiexec.openmpi --oversubscribe --mca btl self,tcp -n'
