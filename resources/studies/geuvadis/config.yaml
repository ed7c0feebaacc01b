# GEUVADIS (GRCh37): lymphoblastoid cells of 373 Europeans, in which Hormozdiari et al. 2017 replicated GTEx's blood.
# They used the published statistics, which hold only the pairs under 5% FDR. The default model needs whole windows, so
# this config starts from expression and genotypes, without covariates. The end of this file has the paper's way.
#
# Put these in data/, beside config/. All are open, under
# https://ftp.ebi.ac.uk/biostudies/fire/E-GEUV-/001/E-GEUV-1/Files/
#   GD462.GeneQuantRPKM.50FN.samplename.resk10.txt.gz
#       In E-GEUV-1/analysis_results/. Ten PEER factors are already removed.
#   GEUVADIS.chr{chrom}.PH1PH2_465.IMPFRQFILT_BIALLELIC_PH.annotv2.genotypes.vcf.gz
#       In E-GEUV-1/genotypes/.
#   EUR373.txt
#       Everyone in E-GEUV-1.sdrf.txt but the 89 Yoruba:
#       tail -n +2 data/E-GEUV-1.sdrf.txt | grep -v -w -e YRI -e Yoruba | cut -f 1 | sort -u > data/EUR373.txt

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

inverse_normal: true
window: 1000000
egene_p: 1.0e-5

# The paper's way needs `preset: paper`, the sheet's second row in place of its first, the lines below, and:
#   EUR373.gene.cis.FDR5.all.rs137.txt.gz
#       In E-GEUV-1/analysis_results/. It has no alleles. That rvalue counts the non-reference allele is known only from
#       a quotation of its README.
#   1000G/EUR.GRCh37.chr{chrom}.pgen, with its .pvar and .psam
#       Open. The Europeans of 1000 Genomes; docs/studies.md has the commands that make it.
# statistics:
#   datasets:
#     GEUVADIS_FDR5: {effect_allele: alt}
