# GTEx v6p (GRCh37). AH in 44 tissues from GTEx's statistics and the LD of its genotypes, as in Hormozdiari et al. 2017,
# and allelic imbalance in the seven tissues that the text of Zou et al. 2019 names.
# Delete the rows that you do not need.
# Without dbGaP access, use `osetra init DIR --gtex FOLDER --genotypes PANEL` instead.
#
# Put these in data/, beside config/, and unpack the archives there:
#   GTEx_Analysis_v6p_all-associations/, GTEx_Analysis_v6p_eQTL_covariates/
#   gencode.v19.genes.v6p_model.patched_contigs.gtf.gz
#       Open: https://gtexportal.org, release V6p.
#   GTEx_Analysis_20150112_OMNI_2.5M_5M_450Indiv_chr1to22_genot_imput_info04_maf01_HWEp1E6_ConstrVarIDs.vcf.gz
#       CONTROLLED ACCESS: dbGaP phs000424.v6.p1, in phg000520.v2.GTEx_MidPoint_Imputation.genotype-calls-vcf.c1.
#       It has no chromosome X, whose genes get the status no_genotypes.
#   phe000014.v1.GTEx_MidPoint_Imputation_ASE.expression-matrixfmt-ase.c1/
#       CONTROLLED ACCESS: the same study. One table of allele counts for each donor.
#   E063_15_coreMarks_mnemonics.bed.gz, and the same for E065, E068, E071, E104, E107 and E116
#       Open: https://egg2.wustl.edu/roadmap/data/byFileType/chromhmmSegmentations/ChmmModels/coreMarks/jointModel/final/
#       Zou et al. name the tissues; which Roadmap epigenome and model stands for each is this config's choice.

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

gtf: data/gencode.v19.genes.v6p_model.patched_contigs.gtf.gz
window: 1000000
egene_p: 1.0e-5  # the definition of an eGene in Hormozdiari et al.
